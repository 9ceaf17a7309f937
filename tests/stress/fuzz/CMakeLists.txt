option(GENVK_LIBFUZZER "Link the fuzzers with libFuzzer, as the fuzz preset does" OFF)

# The cache's format needs nothing else of the driver.
add_library(fuzz_cache STATIC ${PROJECT_SOURCE_DIR}/icd/pipelines/pipeline_cache.cpp)
target_include_directories(fuzz_cache SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
pkg_check_modules(libdrm REQUIRED IMPORTED_TARGET libdrm)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
target_link_libraries(fuzz_cache PUBLIC PkgConfig::xxhash PRIVATE PkgConfig::libdrm)
add_dependencies(fuzz_cache genvk_icd_registry)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_compile_options($<$<NOT:$<BOOL:${GENVK_LIBFUZZER}>>:-O0>)

add_executable(fuzz_seeds make_seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE fuzz_cache genvk_amber genvk_codegen genvk_spirv_frontend)
file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/cases/traps/*.amber)
add_test(NAME fuzz.seeds COMMAND fuzz_seeds ${seeds} ${scripts})
set_tests_properties(fuzz.seeds PROPERTIES FIXTURES_SETUP fuzz_seeds)

add_library(fuzz_replay OBJECT replay.cpp)

# fuzzer(NAME DEPENDENCY...): NAME.cpp as a program, and a test that replays its seeds.
function(fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  if(GENVK_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay genvk_amber)
    add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${seeds}/${name})
    set_tests_properties(fuzz.${name} PROPERTIES FIXTURES_REQUIRED fuzz_seeds)
  endif()
endfunction()

fuzzer(spirv genvk_spirv_frontend genvk_amber)
fuzzer(ir_text genvk_gen_ir)
fuzzer(amber genvk_amber)
fuzzer(pipeline_cache fuzz_cache)
if(GENVK_LIBFUZZER)
  target_sources(fuzz_spirv PRIVATE spirv_mutator.cpp)
endif()
