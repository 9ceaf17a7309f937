set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/icd/api ${generated}/icd/kernels)

set(registry ${generated}/icd/api/registry.h ${generated}/icd/api/registry.cpp)
add_custom_command(
  OUTPUT ${registry}
  COMMAND Python3::Interpreter -B api/generate.py ${VULKAN_REGISTRY} api/newer_extensions.xml
          api/extensions.txt ${registry}
  DEPENDS api/generate.py api/newer_extensions.xml api/extensions.txt ${VULKAN_REGISTRY}
          ${PROJECT_SOURCE_DIR}/cmake/khronos.py
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
add_custom_target(genvk_icd_registry DEPENDS ${registry})

# transfer_kernel(NAME SOURCE DEFINE...): a header with the SPIR-V of kernels/SOURCE as array NAME.
function(transfer_kernel name source)
  set(header ${generated}/icd/kernels/${name}.h)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${GLSLANG_VALIDATOR} --quiet --target-env vulkan1.2 ${ARGN} --vn ${name} -o ${header}
            ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${source}
    DEPENDS kernels/${source}
    VERBATIM)
  set(kernels ${kernels} ${header} PARENT_SCOPE)
endfunction()

transfer_kernel(copy_bytes copy.comp -DUNIT=uint8_t)
transfer_kernel(copy_dwords copy.comp -DUNIT=uint)
transfer_kernel(copy_owords copy.comp -DUNIT=uvec4)
transfer_kernel(fill_dwords fill.comp -DUNIT=uint)
transfer_kernel(fill_owords fill.comp -DUNIT=uvec4)
transfer_kernel(copy_queries copy_queries.comp)
transfer_kernel(copy_image_bytes copy_image.comp -DUNIT=uint8_t -DUNIT_BYTES=1)
transfer_kernel(copy_image_dwords copy_image.comp -DUNIT=uint -DUNIT_BYTES=4)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(genvk_icd MODULE ${sources} ${registry} ${kernels})
add_dependencies(genvk_icd genvk_icd_registry)
target_include_directories(genvk_icd SYSTEM PRIVATE ${generated})
target_link_libraries(genvk_icd PRIVATE genvk_codegen genvk_spirv_frontend genvk_hardware
                      Vulkan::Headers PkgConfig::libdrm PkgConfig::xxhash fmt::fmt Threads::Threads)
set_source_files_properties(properties.cpp PROPERTIES COMPILE_DEFINITIONS
  "GENVK_MAJOR=${PROJECT_VERSION_MAJOR};GENVK_MINOR=${PROJECT_VERSION_MINOR};GENVK_PATCH=${PROJECT_VERSION_PATCH}")
# The build id tells one build's pipeline caches from another's.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
target_link_options(genvk_icd PRIVATE LINKER:--build-id "LINKER:--version-script=${exports}")
# Clang leaves a sanitizer's functions to the program that loads the library.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_link_options(genvk_icd PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(genvk_icd PROPERTIES LINK_DEPENDS ${exports})

# The driver implements Vulkan 1.3, whichever version the headers describe.
string(REGEX MATCH "[0-9]+$" header_version ${Vulkan_VERSION})
configure_file(genvk_icd.json.in ${PROJECT_BINARY_DIR}/share/genvk/genvk_icd.json)
