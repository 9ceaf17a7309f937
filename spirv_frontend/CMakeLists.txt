find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_file(SPIRV_GRAMMAR spirv/unified1/spirv.core.grammar.json REQUIRED)

set(names ${CMAKE_CURRENT_BINARY_DIR}/names.cpp)
add_custom_command(OUTPUT ${names}
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_names.py ${SPIRV_GRAMMAR} ${names}
  DEPENDS generate_names.py ${SPIRV_GRAMMAR}
  VERBATIM)

genvk_library(genvk_spirv_frontend genvk_gen_ir fmt::fmt)
target_sources(genvk_spirv_frontend PRIVATE ${names})
