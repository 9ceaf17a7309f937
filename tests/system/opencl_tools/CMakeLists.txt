find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(class test_clspv_sources.Cases test_commands.BareKernels test_commands.Scripts
              test_commands.Selection)
  add_test(NAME opencl_tools.${class} COMMAND Python3::Interpreter -B -m unittest -v ${class}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(opencl_tools.${class} PROPERTIES ${unittest_skips} ENVIRONMENT
                       "GENVK_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${command_test};\
GENVK_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()
