set(generator ${CMAKE_CURRENT_SOURCE_DIR}/registry/generate_tables.py)
add_custom_command(
  OUTPUT registry_tables.cpp
  COMMAND Python3::Interpreter -B ${generator} ${VULKAN_REGISTRY} ${SPIRV_GRAMMAR} registry_tables.cpp
  DEPENDS ${generator} ${PROJECT_SOURCE_DIR}/cmake/khronos.py ${VULKAN_REGISTRY} ${SPIRV_GRAMMAR})
# Optimizing the tables' constructors takes long and gains nothing.
set_source_files_properties(registry_tables.cpp PROPERTIES COMPILE_OPTIONS -O0)

# Scripts and shaders, with no device.
file(GLOB sources CONFIGURE_DEPENDS support/*.cpp shader/*.cpp script/*.cpp)
add_library(genvk_script STATIC ${sources} registry_tables.cpp)
target_link_libraries(genvk_script PUBLIC fmt::fmt PRIVATE PNG::PNG glslang::SPIRV glslang::glslang
                      glslang::glslang-default-resource-limits SPIRV-Tools-opt)

# Runs a script on any Vulkan driver.
file(GLOB sources CONFIGURE_DEPENDS client/*.cpp)
add_library(genvk_client STATIC ${sources})
target_link_libraries(genvk_client PUBLIC genvk_script PkgConfig::vulkan_loader)

file(GLOB sources CONFIGURE_DEPENDS commands/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(genvk_commands STATIC ${sources})
target_link_libraries(genvk_commands PUBLIC genvk_client
                      PRIVATE genvk_codegen genvk_spirv_frontend genvk_hardware PNG::PNG)
target_compile_definitions(genvk_commands PUBLIC GENVK_VERSION="${PROJECT_VERSION}")

add_executable(genvk commands/main.cpp)
target_link_libraries(genvk PRIVATE genvk_commands CLI11::CLI11)
# It only parses options, and compiles three times faster unoptimized.
target_compile_options(genvk PRIVATE -O0)

# selftest_stage(NAME FOLDER): adds the folder's scripts to `genvk selftest`, which goes by name.
function(selftest_stage name folder)
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/*.amber)
  foreach(script ${scripts})
    cmake_path(GET script FILENAME file)
    configure_file(${script} ${PROJECT_BINARY_DIR}/share/genvk/selftest/${name}/${file} COPYONLY)
  endforeach()
endfunction()
selftest_stage(1_first_steps selftest)
selftest_stage(2_traps ${PROJECT_SOURCE_DIR}/tests/cases/traps)
selftest_stage(3_kernels ${PROJECT_SOURCE_DIR}/tests/cases/bench)
