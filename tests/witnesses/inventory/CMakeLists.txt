add_test(NAME inventory COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/inventory.py)
add_test(NAME inventory.evidence
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_evidence.py)
