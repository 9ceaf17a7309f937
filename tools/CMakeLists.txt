# Runs a script on any Vulkan driver.
file(GLOB sources CONFIGURE_DEPENDS client/*.cpp)
add_library(genvk_client STATIC ${sources})
target_link_libraries(genvk_client PUBLIC genvk_amber PkgConfig::vulkan_loader)

file(GLOB sources CONFIGURE_DEPENDS
     opencl/*.cpp bare_shader/*.cpp host/*.cpp diagnosis/*.cpp commands/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(genvk_commands STATIC ${sources})
target_link_libraries(genvk_commands PUBLIC genvk_client
                      PRIVATE genvk_codegen genvk_spirv_frontend genvk_hardware genvk_toolchain
                      PNG::PNG ${CMAKE_DL_LIBS})
target_include_directories(genvk_commands SYSTEM PRIVATE ${OPENCL_HEADERS})
target_compile_definitions(genvk_commands PUBLIC GENVK_VERSION="${PROJECT_VERSION}")

add_executable(genvk commands/main.cpp)
target_link_libraries(genvk PRIVATE genvk_commands CLI11::CLI11)
# It only parses options, and compiles three times faster unoptimized.
target_compile_options(genvk PRIVATE -O0)

# `genvk selftest` runs these in the order of their names.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} selftest/*/*.amber)
foreach(script ${scripts})
  configure_file(${script} ${PROJECT_BINARY_DIR}/share/genvk/${script} COPYONLY)
endforeach()
