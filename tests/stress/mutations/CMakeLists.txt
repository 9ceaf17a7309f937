find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME mutations.apply COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py --check)
