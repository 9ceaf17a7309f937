set(names ${CMAKE_CURRENT_BINARY_DIR}/names.cpp)
add_custom_command(OUTPUT ${names}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/module/generate_names.py
          ${SPIRV_GRAMMAR} ${names}
  DEPENDS module/generate_names.py ${PROJECT_SOURCE_DIR}/cmake/khronos.py ${SPIRV_GRAMMAR}
  VERBATIM)

genvk_library(genvk_spirv_frontend genvk_gen_ir fmt::fmt)
target_sources(genvk_spirv_frontend PRIVATE ${names})
