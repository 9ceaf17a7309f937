file(GLOB shared_functions CONFIGURE_DEPENDS ../shared_functions/*.cpp)
genvk_library(gensim_eu genvk_hardware fmt::fmt Threads::Threads)
target_sources(gensim_eu PRIVATE ${shared_functions})

# Gen arithmetic runs under the rounding mode of cr0, and fuses only where an instruction does.
target_compile_options(gensim_eu PRIVATE
  -frounding-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
# A hypervisor's defences against Spectre can make every jump through a table a misprediction.
target_compile_options(gensim_eu PRIVATE -fno-jump-tables)
# Optimized in every build, so that its 32-byte vectors never cross a call between engines.
set_source_files_properties(vector_steps.cpp PROPERTIES COMPILE_OPTIONS "-O2;-Wno-psabi")
