#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "spirv_frontend/translate.h"

namespace genvk::spirv {

using Words = std::vector<uint32_t>;

/// The parts of a module that differ between tests. The rest declares the usual types, the
/// constants %u0 to %u9, and two arrays of dwords: %data in binding 0 and %other in binding 1.
///
/// `body` starts in %entry, where %id is the local invocation's index, %cell points to its element
/// of %data, and %x is what that holds. It must end its last block.
struct Source {
  std::string body = "OpReturn";
  std::string declarations;
  std::string annotations;
  std::string functions;
  /// The entry point's OpVariables.
  std::string variables;
  std::string capabilities;
  std::string modes = "OpExecutionMode %main LocalSize 8 1 1";
};

Words assemble(const std::string& text);
Words assemble(const Source& source);
/// What SPIRV-Tools has against the module, or nothing.
std::string validation_error(const Words& words);

/// Translates and verifies.
ir::Shader compile(const Source& source, const Options& options = {});
/// Interprets one workgroup, and gives what %data holds afterwards. %other holds 100, 101 and so
/// on.
Words run(const ir::Shader& shader, Words data);
/// The message that translation fails with.
std::string refusal(const Words& words, const Options& options = {});
size_t count(const ir::Shader& shader, ir::Op op);

}  // namespace genvk::spirv
