// Makes the compiler believe the opposite of the trait that WRONG_TRAIT names, while the rest of
// the driver and the simulator know the truth. The linker's --wrap sends the driver's calls of
// codegen::compile here. The class Traits in tests/system/gpus/test_gpus.py runs the result.
#include <cstdlib>
#include <string_view>
#include <utility>

#include "codegen/compile.h"
#include "hardware/gpu.h"

namespace genvk {

decltype(codegen::compile) real_compile asm("__real_" COMPILE_SYMBOL);
decltype(codegen::compile) wrapped_compile asm("__wrap_" COMPILE_SYMBOL);

abi::Kernel wrapped_compile(ir::Shader shader, const hw::Gpu& gpu,
                            const codegen::Options& options) {
  const char* const variable = std::getenv("WRONG_TRAIT");
  const std::string_view trait = variable != nullptr ? variable : "";
  hw::Gpu believed = gpu;
  believed.traits.logical_source_modifiers ^= trait == "logical_source_modifiers";
  believed.traits.qword_aligned_64bit_regions ^= trait == "qword_aligned_64bit_regions";
  return real_compile(std::move(shader), believed, options);
}

}  // namespace genvk
