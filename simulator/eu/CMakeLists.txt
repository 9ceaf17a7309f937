# The execution units, with the two folders below them, which need the same options.
file(GLOB_RECURSE below CONFIGURE_DEPENDS ../core/*.cpp ../shared_functions/*.cpp)
genvk_library(gensim_eu genvk_hardware fmt::fmt Threads::Threads)
target_sources(gensim_eu PRIVATE ${below})

# Gen arithmetic runs under the rounding mode of cr0, and fuses only where an instruction does.
target_compile_options(gensim_eu PRIVATE
  -frounding-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
# A hypervisor's defences against Spectre can make every jump through a table a misprediction.
target_compile_options(gensim_eu PRIVATE -fno-jump-tables)
# Optimized in every build, since its handlers are fast only when their helpers are inlined. Only
# functions without AVX pass 32-byte vectors by value, so the ABI warning does not apply.
set_source_files_properties(fast/vector_steps.cpp PROPERTIES COMPILE_OPTIONS "-O2;-Wno-psabi")
