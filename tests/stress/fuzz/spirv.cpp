// The front end refuses a module by name, or gives valid IR. The tools' reflection survives it too.
#include "amber/reflect/interface.h"
#include "gen_ir/passes.h"
#include "spirv_frontend/translate.h"
#include "tests/stress/fuzz/fuzz_target.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace genvk;
  const std::vector<uint32_t> words = fuzz::words_of(data, size);
  ir::Shader shader;
  try {
    const std::vector<std::string> entries = spirv::list_entry_points(words);
    shader = spirv::translate(words, {.entry_point = entries.empty() ? "" : entries.back()});
  } catch (const ir::CompileError&) {
    return 0;
  }
  ir::verify(shader);
  try {
    amber::read_interface(words, {"module"});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
