find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(layer_client layer_client.cpp)
target_link_libraries(layer_client PRIVATE genvk_client)
target_compile_options(layer_client PRIVATE -O0)
set_target_properties(layer_client PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# command_tests(MODULE.CLASS...): a test for each class of Python tests in this folder.
function(command_tests)
  foreach(class ${ARGN})
    add_test(NAME ${class} COMMAND Python3::Interpreter -B -m unittest -v ${class}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${class} PROPERTIES ${unittest_skips}
                         ENVIRONMENT GENVK_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endfunction()

command_tests(test_run.Run test_run.RunOnOurDriver test_compile.Compile
              test_arguments.ShaderData test_arguments.Outputs test_arguments.ChoiceOfGpu
              test_arguments.Exec
              test_languages.NewerSpirv test_languages.Languages
              test_layers.Layers test_layers.LayersOnOurDriver test_layers.ReplayOnOurDriver
              test_layers.ReleasedCaptures test_timing.Timing test_install.Install test_install.Manual
              test_selftest.Report test_selftest.Figures test_selftest.Scripts)

# cases_test(NAME PASSED n [SKIPPED n] FILES PATTERN... [EXCEPT REGEX] [DEBUG FLAGS] OPTIONS ...):
# `genvk run` under the validation layer, which must give exactly these counts. It skips when
# there are no such files.
function(cases_test name)
  cmake_parse_arguments(arg "" "PASSED;SKIPPED;EXCEPT;DEBUG" "FILES;OPTIONS" SKIPPED 0 ${ARGN})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${arg_FILES})
  if(arg_EXCEPT)
    list(FILTER files EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  if(NOT files)
    skipped_test(cases.${name} "GENVK_CASES names no folder with these scripts")
    return()
  endif()
  add_test(NAME cases.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/expect_summary ${arg_PASSED} ${arg_SKIPPED}
                   $<TARGET_FILE:genvk> run --validate ${arg_OPTIONS} ${files})
  set_tests_properties(cases.${name} PROPERTIES ENVIRONMENT GENVK_DEBUG=${arg_DEBUG})
endfunction()

set(bench FILES ${PROJECT_SOURCE_DIR}/tests/cases/bench/*.amber PASSED 12)
set(traps FILES ${PROJECT_SOURCE_DIR}/tests/cases/traps/*.amber PASSED 36)
set(clspv FILES ${PROJECT_SOURCE_DIR}/tests/cases/clspv/*.amber PASSED 42)
set(amber FILES ${GENVK_CASES}/amber/*.amber PASSED 26)

# lavapipe proves the runner.
set(lavapipe OPTIONS --driver lvp)
cases_test(lavapipe.amber ${amber} ${lavapipe})
cases_test(lavapipe.tiled_images FILES descriptors.amber PASSED 1 ${lavapipe} --optimal-tiling)

foreach(set bench traps)
  cases_test(skl.${set} ${${set}} OPTIONS --sim skl)
  foreach(mode simd8 simd16 simd32 spill)
    cases_test(skl.${set}.${mode} ${${set}} DEBUG check,${mode} OPTIONS --sim skl)
  endforeach()
endforeach()
foreach(gpu hsw skl)
  cases_test(${gpu}.bench2 FILES ${PROJECT_SOURCE_DIR}/tests/cases/bench2/*.amber PASSED 12
             DEBUG check OPTIONS --sim ${gpu})
endforeach()
cases_test(skl.clspv ${clspv} DEBUG check OPTIONS --sim skl)
cases_test(skl.amber ${amber} DEBUG check OPTIONS --sim skl)
cases_test(skl.clspv.bindless ${clspv} DEBUG check,bindless OPTIONS --sim skl)
cases_test(skl.amber.bindless ${amber} DEBUG check,bindless,spill OPTIONS --sim skl)
cases_test(skl.tiled_images FILES descriptors.amber PASSED 1 OPTIONS --sim skl --optimal-tiling)

# Of the Vulkan CTS's scripts, one group leaves its SPIR-V version to the CTS's own code. Nine are
# not whole, and tests/unit/cts_integration completes and runs them.
set(explicit_layout workgroup_memory_explicit_layout)
cases_test(skl.cts FILES ${GENVK_CASES}/cts/*.amber PASSED 110 DEBUG check OPTIONS --sim skl
           EXCEPT "/template.amber|/(frexp|modf)struct_|/${explicit_layout}/")
cases_test(skl.cts.spirv_1_4 FILES ${GENVK_CASES}/cts/compute/${explicit_layout}/*.amber PASSED 6
           DEBUG check OPTIONS --sim skl --target-env spv1.4)
