find_package(Python3 REQUIRED COMPONENTS Interpreter)

genvk_test(simulator_timing_test gensim_timing)
target_sources(simulator_timing_test PRIVATE ../eu/fixture.cpp)

add_test(NAME Timing.calibration
         COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/benchmarks/calibrate.py
                 --build ${PROJECT_BINARY_DIR})
set_tests_properties(Timing.calibration PROPERTIES SKIP_RETURN_CODE 77)
