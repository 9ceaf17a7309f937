// A script is refused with an InputError, or else its expectations stay inside its buffers.
// Shaders are not built: that is glslang's and SPIRV-Tools' work.
#include <algorithm>

#include "amber/model/expectations.h"
#include "amber/parse/load.h"
#include "tests/stress/fuzz/fuzz_target.h"

namespace genvk::fuzz {
namespace {

constexpr size_t kMaxBufferBytes = 1 << 20;

/// Keeps the files that a script names inside the working folder.
std::string without_paths(std::string text) {
  const auto first_file = text.begin() + std::ptrdiff_t(std::min(text.find("FILE"), text.size()));
  std::replace(first_file, text.end(), '/', '_');
  return text;
}

void evaluate(const amber::Script& script, const amber::Command& command) {
  const auto on_action = [&]<typename Action>(const Action& action) {
    if constexpr (requires { action.buffer; }) {
      const amber::Buffer& buffer = script.buffers.at(action.buffer);
      if constexpr (requires { action.reference; }) {
        amber::check(action, buffer, buffer.bytes, script.buffers.at(action.reference).bytes);
      } else {
        amber::check(action, buffer, buffer.bytes);
      }
    }
  };
  std::visit(on_action, command.action);
}

}  // namespace
}  // namespace genvk::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace genvk;
  amber::Script script;
  try {
    script = amber::parse_script("script.amber", fuzz::without_paths({data, data + size}),
                                 fuzz::kMaxBufferBytes);
  } catch (const InputError&) {
    return 0;
  }
  for (const amber::Command& command : script.commands) fuzz::evaluate(script, command);
  return 0;
}
