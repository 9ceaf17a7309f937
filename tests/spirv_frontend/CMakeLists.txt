find_package(SPIRV-Tools REQUIRED)

genvk_test(spirv_frontend_tests genvk_spirv_frontend SPIRV-Tools-static)
target_compile_definitions(spirv_frontend_tests PRIVATE
                           CLSPV_CASES="${PROJECT_SOURCE_DIR}/tests/cases/clspv")

set(interpreter ${PROJECT_SOURCE_DIR}/tests/gen_ir/interpreter.cpp)
target_sources(spirv_frontend_tests PRIVATE ${interpreter})
set_source_files_properties(${interpreter} PROPERTIES COMPILE_OPTIONS -O1)
