add_test(NAME registry COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_registry.py)
