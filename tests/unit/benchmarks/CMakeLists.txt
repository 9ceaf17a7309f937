find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME Benchmarks.compare
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_compare.py)
set_tests_properties(Benchmarks.compare PROPERTIES ENVIRONMENT GENVK_BUILD=${PROJECT_BINARY_DIR})
