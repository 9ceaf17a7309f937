find_package(nlohmann_json REQUIRED)

add_executable(compile_time timers/compile_time.cpp)
target_link_libraries(compile_time PRIVATE genvk_client nlohmann_json::nlohmann_json)
target_link_options(compile_time PRIVATE
                    LINKER:--wrap=vkCreateShaderModule LINKER:--wrap=vkCreateComputePipelines)
# It only waits for the driver.
target_compile_options(compile_time PRIVATE -O0)

add_executable(driver_time timers/driver_time.cpp)
target_link_libraries(driver_time PRIVATE genvk_client nlohmann_json::nlohmann_json)

add_executable(encode_time timers/encode_time.cpp)
target_link_libraries(encode_time PRIVATE genvk_hardware genvk_amber)

set_target_properties(compile_time driver_time encode_time PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks/bin)
