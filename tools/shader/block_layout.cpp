#include "tools/shader/block_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace genvk::tools {
namespace {

using spv::Decoration;
using spv::Op;

/// These also end the walk of a type that contains itself, which only validation would refuse.
constexpr size_t kMostParts = 1 << 17;
constexpr size_t kLongestName = 200;
constexpr uint64_t kLargestOffset = 1 << 30;

/// A part of a block that is yet to be broken into scalars.
struct Part {
  uint32_t type = 0;
  uint64_t offset = 0;
  std::string name;
  const Annotations* member = nullptr;  ///< The enclosing member, which lays out any matrix.
  bool is_column = false;
};

Part member_of(const Definition& structure, uint32_t index, const Part& whole) {
  const Annotations& member = structure.member(index);
  const std::string name = member.name.empty() ? fmt::format("member{}", index) : member.name;
  return {structure.word(2 + index), whole.offset + member.value_of(Decoration::Offset),
          whole.name.empty() ? name : whole.name + "." + name, &member};
}

class Flattener {
 public:
  Flattener(const Definitions& ids, const SpecializedValues& specialized)
      : ids_(ids), specialized_(specialized) {}

  std::optional<std::vector<BlockValue>> flatten(std::vector<Part> pending) const {
    std::vector<BlockValue> values;
    for (size_t parts = pending.size(); !pending.empty();) {
      Part part = std::move(pending.back());
      pending.pop_back();
      if (part.offset > kLargestOffset) return std::nullopt;
      part.name.resize(std::min(part.name.size(), kLongestName));
      const Definition& type = ids_[part.type];
      if (const std::string scalar = type.scalar_type(); !scalar.empty()) {
        values.push_back({part.name, static_cast<uint32_t>(part.offset), scalar});
        continue;
      }
      const std::optional<uint32_t> count = count_parts(type);
      if (!count || (parts += *count) > kMostParts) return std::nullopt;
      for (uint32_t i = 0; i < *count; ++i) pending.push_back(part_of(part, i));
    }
    std::ranges::sort(values, {}, &BlockValue::offset);
    return values;
  }

  Part part_of(const Part& whole, uint32_t index) const {
    const Definition& type = ids_[whole.type];
    if (type.op() == Op::OpTypeStruct) return member_of(type, index, whole);
    return {type.word(2), whole.offset + uint64_t{index} * stride_in(whole),
            fmt::format("{}[{}]", whole.name, index), whole.member, type.op() == Op::OpTypeMatrix};
  }

 private:
  std::optional<uint32_t> count_parts(const Definition& type) const {
    if (type.op() == Op::OpTypeStruct) return type.from(2).size();
    if (type.op() == Op::OpTypeVector || type.op() == Op::OpTypeMatrix) return type.word(3);
    if (type.op() != Op::OpTypeArray) return std::nullopt;
    const Definition& length = ids_[type.word(3)];
    if (length.has(Decoration::SpecId) &&
        specialized_.contains(length.value_of(Decoration::SpecId))) {
      return specialized_.at(length.value_of(Decoration::SpecId));
    }
    if (length.op() != Op::OpConstant && length.op() != Op::OpSpecConstant) return std::nullopt;
    return length.word(3);
  }

  /// The bytes from one element, column or component to the next.
  uint32_t stride_in(const Part& whole) const {
    const Definition& type = ids_[whole.type];
    if (type.is_array()) return type.value_of(Decoration::ArrayStride);
    const bool is_matrix = type.op() == Op::OpTypeMatrix;
    const bool is_row_major = whole.member && whole.member->has(Decoration::RowMajor);
    if (whole.member && (is_row_major ? whole.is_column : is_matrix))
      return whole.member->value_of(Decoration::MatrixStride);
    const Definition& vector = is_matrix ? ids_[type.word(2)] : type;
    return ids_[vector.word(2)].word(2) / 8;
  }

  const Definitions& ids_;
  const SpecializedValues& specialized_;
};

}  // namespace

std::optional<BlockLayout> layout_of_block(const Definitions& ids, uint32_t variable,
                                           const SpecializedValues& specialized,
                                           LastArray last_array) {
  Part block{.type = ids.type_in(variable)};
  if (ids[block.type].is_array()) block.type = ids[block.type].word(2);
  const Definition& structure = ids[block.type];
  if (structure.op() != Op::OpTypeStruct) return std::nullopt;
  std::vector<Part> members;
  for (uint32_t i = 0; i < structure.from(2).size(); ++i)
    members.push_back(member_of(structure, i, block));
  std::ranges::stable_sort(members, {}, &Part::offset);

  const Flattener flattener(ids, specialized);
  std::vector<Part> element;
  uint32_t stride = 0;
  if (last_array == LastArray::Open && !members.empty() && ids[members.back().type].is_array()) {
    element.push_back(flattener.part_of(members.back(), 0));
    stride = ids[members.back().type].value_of(Decoration::ArrayStride);
    members.pop_back();
  }
  auto fixed = flattener.flatten(std::move(members));
  auto repeated = flattener.flatten(std::move(element));
  if (!fixed || !repeated) return std::nullopt;
  return BlockLayout{std::move(*fixed), std::move(*repeated), stride};
}

std::vector<uint32_t> words_read_as_floats(const Definitions& ids, uint32_t variable) {
  const SpecializedValues none;
  const Flattener flattener(ids, none);
  // The part of the block that each pointer points to, and that each loaded value is a copy of.
  std::map<uint32_t, Part> parts{{variable, {.type = ids.type_in(variable)}}};
  std::vector<uint32_t> offsets;
  for (const SpirvInstruction each : ids.instructions()) {
    const auto source = parts.find(each.word(3));
    if (source == parts.end()) continue;
    Part part = source->second;
    if (each.op() == Op::OpBitcast && ids[each.word(1)].scalar_type() == "float") {
      offsets.push_back(part.offset);
    } else if (each.op() == Op::OpLoad) {
      parts[each.word(2)] = part;
    } else if (each.op() == Op::OpAccessChain || each.op() == Op::OpCompositeExtract) {
      const bool has_literals = each.op() == Op::OpCompositeExtract;
      const auto is_constant = [&](uint32_t id) { return ids[id].op() == Op::OpConstant; };
      if (!has_literals && !std::ranges::all_of(each.from(4), is_constant)) continue;
      for (const uint32_t index : each.from(4)) {
        part = flattener.part_of(part, has_literals ? index : ids[index].word(3));
        part.name.clear();
      }
      parts[each.word(2)] = part;
    }
  }
  return offsets;
}

}  // namespace genvk::tools
