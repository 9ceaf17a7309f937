find_package(SPIRV-Tools REQUIRED)

genvk_test(spirv_frontend_tests genvk_spirv_frontend genvk_ir_interpreter SPIRV-Tools-static)
target_compile_definitions(spirv_frontend_tests PRIVATE
                           CLSPV_CASES="${PROJECT_SOURCE_DIR}/tests/cases/clspv")
