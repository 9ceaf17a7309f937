#include "tests/unit/spirv_frontend/fixture.h"

#include <fmt/format.h>

#include <cstring>
#include <numeric>
#include <spirv-tools/libspirv.hpp>

#include "tests/unit/gen_ir/interpreter.h"

namespace genvk::spirv {
namespace {

constexpr const char* kModule = R"(
  OpCapability Shader
  OpCapability Int8
  OpCapability Int16
  OpCapability Int64
  OpCapability Float16
  OpCapability VariablePointers
  OpCapability GroupNonUniformBallot
  {capabilities}
  %glsl = OpExtInstImport "GLSL.std.450"
  OpMemoryModel Logical GLSL450
  OpEntryPoint GLCompute %main "main" %index
  {modes}
  OpDecorate %index BuiltIn LocalInvocationIndex
  OpDecorate %dwords ArrayStride 4
  OpDecorate %ptr ArrayStride 4
  OpDecorate %block Block
  OpMemberDecorate %block 0 Offset 0
  OpDecorate %data DescriptorSet 0
  OpDecorate %data Binding 0
  OpDecorate %other DescriptorSet 0
  OpDecorate %other Binding 1
  {annotations}
  %void = OpTypeVoid
  %action = OpTypeFunction %void
  %bool = OpTypeBool
  %uchar = OpTypeInt 8 0
  %ushort = OpTypeInt 16 0
  %uint = OpTypeInt 32 0
  %ulong = OpTypeInt 64 0
  %half = OpTypeFloat 16
  %float = OpTypeFloat 32
  %uvec4 = OpTypeVector %uint 4
  %dwords = OpTypeRuntimeArray %uint
  %block = OpTypeStruct %dwords
  %block_ptr = OpTypePointer StorageBuffer %block
  %ptr = OpTypePointer StorageBuffer %uint
  %local_ptr = OpTypePointer Function %uint
  %input_ptr = OpTypePointer Input %uint
  %index = OpVariable %input_ptr Input
  %data = OpVariable %block_ptr StorageBuffer
  %other = OpVariable %block_ptr StorageBuffer
  %true = OpConstantTrue %bool
  {digits}
  {declarations}
  %main = OpFunction %void None %action
  %entry = OpLabel
  {variables}
  %id = OpLoad %uint %index
  %cell = OpAccessChain %ptr %data %u0 %id
  %x = OpLoad %uint %cell
  {body}
  OpFunctionEnd
  {functions})";

ir::Bytes bytes_of(const Words& words) {
  ir::Bytes bytes(4 * words.size());
  std::memcpy(bytes.data(), words.data(), bytes.size());
  return bytes;
}

void collect_messages(spvtools::SpirvTools& tools, std::string& messages) {
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                               const char* message) { messages += message; });
}

}  // namespace

Words assemble(const std::string& text) {
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  std::string messages;
  collect_messages(tools, messages);
  Words words;
  if (!tools.Assemble(text, &words)) throw std::invalid_argument(messages);
  // Later versions would need every global variable listed in OpEntryPoint.
  words[1] = 0x00010300;
  return words;
}

Words assemble(const Source& source) {
  std::string digits;
  for (int i = 0; i < 10; ++i) digits += fmt::format("%u{0} = OpConstant %uint {0}\n", i);
  const std::pair<std::string, std::string> parts[] = {{"{capabilities}", source.capabilities},
                                                       {"{modes}", source.modes},
                                                       {"{annotations}", source.annotations},
                                                       {"{digits}", digits},
                                                       {"{declarations}", source.declarations},
                                                       {"{variables}", source.variables},
                                                       {"{body}", source.body},
                                                       {"{functions}", source.functions}};
  std::string text = kModule;
  for (const auto& [name, part] : parts) text.replace(text.find(name), name.size(), part);
  return assemble(text);
}

std::string validation_error(const Words& words) {
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_3);
  std::string messages;
  collect_messages(tools, messages);
  tools.Validate(words);
  return messages;
}

ir::Shader compile(const Source& source, const Options& options) {
  ir::Shader shader = translate(assemble(source), options);
  ir::verify(shader);
  return shader;
}

Words run(const ir::Shader& shader, Words data) {
  Words other(16);
  std::iota(other.begin(), other.end(), 100);
  ir::Memory memory{.buffers = {{0, bytes_of(data)}, {16, bytes_of(other)}}};
  ir::interpret(shader, memory);
  std::memcpy(data.data(), memory.buffers[0].data(), 4 * data.size());
  return data;
}

std::string refusal(const Words& words, const Options& options) {
  try {
    translate(words, options);
  } catch (const ir::CompileError& error) {
    return error.what();
  }
  return "(accepted)";
}

size_t count(const ir::Shader& shader, ir::Op op) {
  size_t found = 0;
  for (const ir::Value value : shader.function) found += shader.function.op(value) == op;
  return found;
}

}  // namespace genvk::spirv
