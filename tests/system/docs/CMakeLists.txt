add_test(NAME docs COMMAND Python3::Interpreter -B -m unittest -v test_docs
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(docs PROPERTIES ENVIRONMENT GENVK_BUILD=${PROJECT_BINARY_DIR})
