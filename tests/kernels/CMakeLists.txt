add_executable(check_kernels check_kernels.cpp)
target_link_libraries(check_kernels PRIVATE genvk_iga)
set_target_properties(check_kernels PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
