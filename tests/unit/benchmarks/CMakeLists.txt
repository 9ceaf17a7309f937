find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(name compare corpus)
  add_test(NAME Benchmarks.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(Benchmarks.${name} PROPERTIES ENVIRONMENT GENVK_BUILD=${PROJECT_BINARY_DIR})
endforeach()
