// Text is refused by the parser or the verifier, or else it prints as text that reads back the
// same.
#include "gen_ir/passes.h"
#include "tests/stress/fuzz/fuzz_target.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace genvk;
  ir::Shader shader;
  try {
    shader = ir::parse({reinterpret_cast<const char*>(data), size});
    ir::verify(shader);
  } catch (const ir::CompileError&) {
    return 0;
  }
  const std::string text = ir::to_text(shader);
  fuzz::require(ir::to_text(ir::parse(text)) == text, "printed IR reads back the same");
  return 0;
}
