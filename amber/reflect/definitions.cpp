// Builds the index of a module's global ids, in one pass over the instructions before its
// functions.
#define SPV_ENABLE_UTILITY_CODE
#include "amber/reflect/definitions.h"

#include <fmt/format.h>

namespace genvk::amber {
namespace {

using spv::Op;

constexpr uint32_t kNop[] = {1U << spv::WordCountShift};

void decorate(Annotations& target, SpirvInstruction instruction, size_t decoration_word) {
  target.decorations[static_cast<spv::Decoration>(instruction.word(decoration_word))] =
      instruction.word(decoration_word + 1);
}

}  // namespace

Definition::Definition() : SpirvInstruction{kNop} {}

const Annotations& Definition::member(uint32_t index) const {
  static const Annotations none;
  const auto found = members.find(index);
  return found == members.end() ? none : found->second;
}

std::string Definition::scalar_type() const {
  const uint32_t bits = word(2);
  switch (op()) {
    case Op::OpTypeBool: return "bool";
    case Op::OpTypePointer: return "uint64";
    case Op::OpTypeInt: return fmt::format("{}int{}", word(3) ? "" : "u", bits);
    case Op::OpTypeFloat:
      // A third operand names an encoding other than IEEE's, which scripts can give only as bits.
      if (words.size() > 3) return fmt::format("uint{}", bits);
      return bits == 16 ? "float16" : bits == 32 ? "float" : "double";
    default: return "";
  }
}

Definitions::Definitions(const Spirv& module, const Location& where)
    : instructions_(instructions_of(module, where)) {
  for (const SpirvInstruction each : instructions_) {
    if (each.op() == Op::OpFunction) break;
    bool has_result = false;
    bool has_type = false;
    spv::HasResultAndType(each.op(), &has_result, &has_type);
    if (has_result) {
      ids_[each.word(has_type ? 2 : 1)].words = each.words;
    } else {
      annotate(each);
    }
  }
}

void Definitions::annotate(SpirvInstruction instruction) {
  const uint32_t target = instruction.word(1);
  switch (instruction.op()) {
    case Op::OpName: ids_[target].name = instruction.string(2); break;
    case Op::OpMemberName:
      ids_[target].members[instruction.word(2)].name = instruction.string(3);
      break;
    case Op::OpDecorate: decorate(ids_[target], instruction, 2); break;
    case Op::OpMemberDecorate:
      decorate(ids_[target].members[instruction.word(2)], instruction, 3);
      break;
    case Op::OpGroupDecorate:
      for (const uint32_t id : instruction.from(2))
        ids_[id].decorations.merge(std::map(ids_[target].decorations));
      break;
    case Op::OpGroupMemberDecorate:
      for (size_t i = 2; i + 1 < instruction.words.size(); i += 2) {
        Annotations& member = ids_[instruction.word(i)].members[instruction.word(i + 1)];
        member.decorations.merge(std::map(ids_[target].decorations));
      }
      break;
    default: break;
  }
}

const Definition& Definitions::operator[](uint32_t id) const {
  static const Definition none;
  const auto found = ids_.find(id);
  return found == ids_.end() ? none : found->second;
}

}  // namespace genvk::amber
