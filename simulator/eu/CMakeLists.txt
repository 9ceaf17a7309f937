file(GLOB shared_functions CONFIGURE_DEPENDS ../shared_functions/*.cpp)
genvk_library(gensim_eu genvk_hardware fmt::fmt Threads::Threads)
target_sources(gensim_eu PRIVATE ${shared_functions})

# Gen arithmetic runs under the rounding mode of cr0, and fuses only where an instruction does.
target_compile_options(gensim_eu PRIVATE
  -frounding-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
# Its 32-byte vectors never cross a call, so their calling convention does not matter.
set_source_files_properties(vector_steps.cpp PROPERTIES COMPILE_OPTIONS "-O3;-Wno-psabi")
