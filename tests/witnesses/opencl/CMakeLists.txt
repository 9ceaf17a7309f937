# Intel's OpenCL runtime is a second witness for the simulator, with a compiler of its own.
find_package(OpenCL)
set(runtime /etc/OpenCL/vendors/intel.icd)
set(gpus bdw skl bxt)

if(NOT OpenCL_FOUND OR NOT EXISTS ${runtime})
  skipped_test(opencl "intel-opencl-icd is not installed")
  return()
endif()

add_executable(opencl_test opencl_test.cpp)
target_link_libraries(opencl_test PRIVATE GTest::gmock GTest::gtest_main OpenCL::OpenCL)
target_compile_definitions(opencl_test PRIVATE CL_TARGET_OPENCL_VERSION=120
                           KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels.cl")
target_compile_options(opencl_test PRIVATE -O0)
set_target_properties(opencl_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

foreach(gpu ${gpus})
  add_test(NAME opencl.${gpu} COMMAND gensim --gpu ${gpu} -- $<TARGET_FILE:opencl_test>)
  set_tests_properties(opencl.${gpu} PROPERTIES ENVIRONMENT OCL_ICD_VENDORS=${runtime} TIMEOUT 300)
endforeach()

# Intel never gave Gen7 that runtime, so there the second witness is Beignet.
foreach(gpu ivb hsw)
  add_test(NAME opencl.beignet.${gpu}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_beignet ${PROJECT_BINARY_DIR}/beignet
                   $<TARGET_FILE:gensim> --gpu ${gpu} -- $<TARGET_FILE:opencl_test>)
  set_tests_properties(opencl.beignet.${gpu} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
