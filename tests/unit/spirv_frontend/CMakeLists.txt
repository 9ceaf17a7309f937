find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(SPIRV-Tools REQUIRED)

genvk_test(spirv_frontend_tests genvk_spirv_frontend genvk_toolchain SPIRV-Tools-static)
target_compile_definitions(spirv_frontend_tests PRIVATE
                           CLSPV_CASES="${PROJECT_SOURCE_DIR}/tests/cases/clspv"
                           KERNEL_CASES="${PROJECT_SOURCE_DIR}/tests/system/kernels")

set(interpreter ${PROJECT_SOURCE_DIR}/tests/unit/gen_ir/interpreter.cpp)
target_sources(spirv_frontend_tests PRIVATE ${interpreter})
set_source_files_properties(${interpreter} PROPERTIES COMPILE_OPTIONS -O1)

# The generated scripts of tests/cases/language, on our driver. One declares image formats that its
# views do not have, on purpose, which newer validation layers warn of.
add_test(NAME cases.skl.language
         COMMAND sh -ec [["$0" -B "$1" language
                          mv language/storage_mismatched_formats.amber .
                          "$2" run --sim skl storage_mismatched_formats.amber
                          "$2" run --validate --sim skl language/*.amber]]
                 ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/cases/language/generate.py
                 $<TARGET_FILE:genvk>)
set_tests_properties(cases.skl.language PROPERTIES ENVIRONMENT GENVK_DEBUG=check
                     FAIL_REGULAR_EXPRESSION " [1-9][0-9]* skipped")
