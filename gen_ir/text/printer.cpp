// Prints the text form: the shader's declarations, then one indented line for each instruction.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "abi/descriptor_heap.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/evaluate.h"
#include "gen_ir/text/names.h"
#include "gen_ir/text/text.h"

namespace genvk::ir {

namespace {

std::string_view name_of(Type type) { return kTypeNames[static_cast<size_t>(type)]; }

std::string number_text(Type type, uint64_t bits, bool is_float) {
  if (is_float && holds_float(type) && std::isfinite(float_value(type, bits))) {
    const double real = float_value(type, bits);
    std::string text =
        type == Type::B64 ? fmt::format("{}", real) : fmt::format("{}", static_cast<float>(real));
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  constexpr int64_t kMaxDecimal = 99999;
  const int64_t number = is_sub_dword(type) ? static_cast<int64_t>(bits) : sign_extend(type, bits);
  if (number >= -kMaxDecimal && number <= kMaxDecimal) return std::to_string(number);
  return fmt::format("{:#x}", bits);
}

std::string immediate_text(const Instruction& instruction) {
  const uint64_t immediate = instruction.immediate;
  if (has(instruction.op, kAtomic)) return std::string(kAtomicOpNames.at(immediate));
  switch (instruction.op) {
    case Op::Loop: return immediate == 0 ? "" : std::string(kUnrollHintNames.at(immediate));
    case Op::Descriptor:
    case Op::RawDescriptor:
    case Op::SamplerDescriptor:
    case Op::LoadArgument: return fmt::format("{}, {}", immediate >> 32, immediate & 0xffffffff);
    case Op::Reduce:
    case Op::InclusiveScan:
    case Op::ExclusiveScan: {
      const std::string name(info(reduction_op(immediate)).name);
      const uint32_t cluster = cluster_size(immediate);
      return cluster == 0 ? name : fmt::format("{}, {}", name, cluster);
    }
    default: return std::to_string(immediate);
  }
}

std::string mnemonic(const Instruction& instruction) {
  std::string text(info(instruction.op).name);
  const bool implied = instruction.type == Type::Void || instruction.type == Type::B32 ||
                       info(instruction.op).signature == Signature::Compare;
  if (!implied) text += fmt::format(".{}", name_of(instruction.type));
  if (instruction.components > 1) text += fmt::format(".x{}", instruction.components);
  if (is_unaligned_load(instruction)) text += ".unaligned";
  for (size_t bit = 0; bit < kFlagNames.size(); ++bit) {
    if ((instruction.flags >> bit & 1) != 0) text += fmt::format(".{}", kFlagNames[bit]);
  }
  return text;
}

template <typename Numbers>
std::string number_list(std::string_view keyword, const Numbers& numbers) {
  return numbers.empty() ? "" : fmt::format("{} {:d}\n", keyword, fmt::join(numbers, " "));
}

std::string declarations(const Shader& shader) {
  const abi::Interface& interface = shader.interface;
  std::string text;
  if (interface.local_size != abi::Interface{}.local_size) {
    text += number_list("local_size", interface.local_size);
  }
  if (interface.shared_bytes != 0) text += fmt::format("shared {}\n", interface.shared_bytes);
  if (shader.scratch_bytes != 0) text += fmt::format("scratch {}\n", shader.scratch_bytes);
  const std::array controls{shader.preserve_denormals, shader.flush_denormals,
                            shader.preserve_signed_zero_inf_nan, shader.round_toward_zero};
  if (controls != decltype(controls){}) text += number_list("float_controls", controls);
  std::vector<uint32_t> sizes;
  for (const Variable& variable : shader.variables) sizes.push_back(variable.size);
  text += number_list("variables", sizes);
  for (const Resource& resource : shader.resources) {
    text += fmt::format("resource {} {} {} {}", kResourceKindNames.at(size_t(resource.kind)),
                        resource.set, resource.binding, resource.count);
    if (const abi::HeapPlace& heap = resource.heap) {
      text += fmt::format(" heap {} {} {:d}", heap.first, heap.stride, heap.has_variable_count);
    }
    text += '\n';
  }
  for (const auto* table : {&interface.binding_table, &interface.sampler_table}) {
    for (const abi::Surface& surface : *table) {
      text += fmt::format("surface {} {} {} {}{}\n", kResourceKindNames.at(size_t(surface.kind)),
                          surface.set, surface.binding, surface.element,
                          surface.as_raw_bits ? " raw" : "");
    }
  }
  return text + number_list("pushed_words", interface.pushed_words) +
         number_list("constant_data", interface.constant_data);
}

}  // namespace

Printer::Printer(const Function& function) : function_(function), numbers_(function) {
  uint32_t count = 0;
  for (Value value : function) {
    if (function.type(value) != Type::Void) numbers_[value] = ++count;
  }
}

std::string Printer::operand(Value value, bool is_float) const {
  if (!value) return "nothing";
  if (!function_.is_literal(value)) return fmt::format("%{}", numbers_.get(value));
  const Instruction& literal = function_[value];
  const bool is_undef = literal.op == Op::Undef;
  if (literal.type == Type::Bool && !is_undef) return literal.immediate != 0 ? "true" : "false";
  std::string text = is_undef ? "undef" : number_text(literal.type, literal.immediate, is_float);
  return literal.type == Type::B32 ? text : fmt::format("{}:{}", text, name_of(literal.type));
}

std::string Printer::instruction(Value value) const {
  const Instruction& instruction = function_[value];
  std::string text = instruction.type == Type::Void ? "" : operand(value, false) + " = ";
  text += mnemonic(instruction);
  const bool reads_floats =
      has(instruction.op, kFloat) && instruction.op != Op::SToF && instruction.op != Op::UToF;
  const char* separator = " ";
  for (Value source : function_.operands(value)) {
    text += separator + operand(source, reads_floats);
    separator = ", ";
  }
  const std::string immediate = has(instruction.op, kImmediate) ? immediate_text(instruction) : "";
  return immediate.empty() ? text : fmt::format("{} [{}]", text, immediate);
}

std::string to_text(const Shader& shader) {
  constexpr int kMaxIndent = 32;
  const Function& function = shader.function;
  const Printer printer(function);
  std::string text = declarations(shader);
  int depth = 0;
  for (Value value : function) {
    const Op op = function.op(value);
    if (closes_scope(op)) --depth;
    text.append(2 * std::clamp(depth, 0, kMaxIndent), ' ');
    text += printer.instruction(value) + '\n';
    if (opens_scope(op)) ++depth;
  }
  return text;
}

}  // namespace genvk::ir
