include(GoogleTest)

set(GENVK_CASES ${PROJECT_SOURCE_DIR}/../shared/cases CACHE PATH
    "Folder of outside test cases; the suites that need it skip when it is missing")

# The manifests of Mesa's drivers. Debian 12 has the architecture in their names.
foreach(driver intel intel_hasvk lvp)
  find_file(${driver}_manifest NAMES ${driver}_icd.x86_64.json ${driver}_icd.json
            PATHS /usr/share/vulkan/icd.d NO_DEFAULT_PATH NO_CACHE)
endforeach()

# The simulator was proven with Mesa 22.3, whose manifests name Vulkan 1.3.230.
set(mesa_is_newer FALSE)
if(intel_manifest)
  file(READ ${intel_manifest} manifest)
  string(JSON api_version GET "${manifest}" ICD api_version)
  if(api_version VERSION_GREATER 1.3.230)
    set(mesa_is_newer TRUE)
  endif()
endif()

# skipped_test(NAME REASON): shows what a suite leaves out among the run's skipped tests.
function(skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

# The folder of command_test.py, which the suites in Python import.
set(command_test ${CMAKE_CURRENT_SOURCE_DIR}/system/end_to_end)

# A class of Python tests that passes but skips some is listed among the skipped.
set(unittest_skips SKIP_REGULAR_EXPRESSION "\nOK .skipped=")

# seeded_tests(NAME GPU DRIVER FILE...): the scripts on the harsher simulator, under five seeds.
# All but the first take `ctest -C long`.
function(seeded_tests name gpu driver)
  if(name STREQUAL genvk)
    set(pedantic --pedantic)
  endif()
  foreach(seed RANGE 1 5)
    add_test(NAME seeds.${name}.${gpu}.${seed} ${only_long}
             COMMAND gensim --gpu ${gpu} --seed ${seed} ${pedantic} --
                     $<TARGET_FILE:genvk> run --no-spirv-val --driver ${driver} ${ARGN})
    set_tests_properties(seeds.${name}.${gpu}.${seed} PROPERTIES
                         ENVIRONMENT MESA_SHADER_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR})
    set(only_long CONFIGURATIONS long)
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt */*/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
