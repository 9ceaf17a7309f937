add_custom_command(
  OUTPUT dot_product_spirv.h
  COMMAND ${GLSLANG_VALIDATOR} --quiet --target-env vulkan1.1 --vn kShader -o dot_product_spirv.h
          ${CMAKE_CURRENT_SOURCE_DIR}/dot_product.comp
  DEPENDS dot_product.comp
  VERBATIM)
add_executable(dot_product dot_product.cpp dot_product_spirv.h)
target_include_directories(dot_product PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dot_product PRIVATE Vulkan::Vulkan)
