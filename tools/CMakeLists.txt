find_package(CLI11 REQUIRED)
find_package(PNG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(SPIRV-Tools REQUIRED)
find_package(SPIRV-Tools-opt REQUIRED)
find_package(SPIRV-Tools-link REQUIRED)
find_package(glslang REQUIRED CONFIG)
pkg_check_modules(vulkan_loader REQUIRED IMPORTED_TARGET vulkan)
find_file(VULKAN_REGISTRY vk.xml PATH_SUFFIXES share/vulkan/registry REQUIRED)
find_file(SPIRV_GRAMMAR spirv/unified1/spirv.core.grammar.json REQUIRED)

set(generator ${CMAKE_CURRENT_SOURCE_DIR}/registry/generate_tables.py)
add_custom_command(
  OUTPUT registry_tables.cpp
  COMMAND Python3::Interpreter ${generator} ${VULKAN_REGISTRY} ${SPIRV_GRAMMAR} registry_tables.cpp
  DEPENDS ${generator} ${VULKAN_REGISTRY} ${SPIRV_GRAMMAR})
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
add_executable(genvk ${sources})
target_link_libraries(genvk PRIVATE genvk_client CLI11::CLI11 PNG::PNG)
target_compile_definitions(genvk PRIVATE GENVK_VERSION="${PROJECT_VERSION}")
set_source_files_properties(commands/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
