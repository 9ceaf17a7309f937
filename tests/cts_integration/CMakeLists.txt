find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_test(NAME cts_integration
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_runner.py)
