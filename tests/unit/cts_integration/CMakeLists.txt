find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_test(NAME cts_integration
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_runner.py)

add_test(NAME cts_integration.opencl
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_opencl_runner.py)

# The CTS's Amber scripts that lack a part. tests/system/end_to_end runs the others.
add_test(NAME cases.skl.cts.completed
         COMMAND sh -c [["$0" -B "$1" "$2" completed &&
                         "$3" 9 0 "$4" run --validate --sim skl completed/*.amber]]
                 ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/complete_scripts.py
                 ${GENVK_CASES}/cts ${PROJECT_SOURCE_DIR}/tests/system/end_to_end/expect_summary
                 $<TARGET_FILE:genvk>)
set_tests_properties(cases.skl.cts.completed PROPERTIES ENVIRONMENT GENVK_DEBUG=check
                     SKIP_RETURN_CODE 77)
