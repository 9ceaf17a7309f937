// Flattens a block's type into scalars, by a depth-first walk with an explicit stack. Offsets come
// from the module's Offset, ArrayStride, MatrixStride and RowMajor decorations, so they hold for
// any layout rules. For example, with the last array open:
//
//   buffer B { uint n; vec3 p[]; }     fixed:    n at 0
//                                      repeated: p[0][0] at 16, p[0][1] at 20, p[0][2] at 24
//                                      stride:   16
#include "amber/reflect/block_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace genvk::amber {
namespace {

using spv::Decoration;
using spv::Op;

/// Limits on the walk. They also end it for a type that contains itself, which a module may have if
/// it was not validated.
constexpr size_t kMaxSubobjects = 1 << 17;
constexpr size_t kMaxNameLength = 200;
constexpr uint64_t kMaxOffset = 1 << 30;

/// A member, element, column or component of a block, at any depth.
struct Subobject {
  uint32_t type = 0;    ///< Its type's id.
  uint64_t offset = 0;  ///< In bytes, from the start of the block.
  std::string name;
  /// The innermost enclosing structure member, whose decorations give the layout of any matrix.
  const Annotations* member = nullptr;
  bool is_column = false;  ///< Whether it is a column of a matrix.
};

Subobject member_of(const Definition& structure, uint32_t index, const Subobject& parent) {
  const Annotations& member = structure.member(index);
  const std::string name = member.name.empty() ? fmt::format("member{}", index) : member.name;
  return {structure.word(2 + index), parent.offset + member.value_of(Decoration::Offset),
          parent.name.empty() ? name : parent.name + "." + name, &member};
}

class Flattener {
 public:
  Flattener(const Definitions& ids, const SpecializedValues& specialized)
      : ids_(ids), specialized_(specialized) {}

  /// Returns the scalars within the subobjects, sorted by offset, or nothing if a limit is passed.
  std::optional<std::vector<BlockValue>> flatten(std::vector<Subobject> pending) const {
    std::vector<BlockValue> values;
    for (size_t objects = pending.size(); !pending.empty();) {
      Subobject object = std::move(pending.back());
      pending.pop_back();
      if (object.offset > kMaxOffset) return std::nullopt;
      object.name.resize(std::min(object.name.size(), kMaxNameLength));
      const Definition& type = ids_[object.type];
      if (const std::string scalar = type.scalar_type(); !scalar.empty()) {
        values.push_back({object.name, static_cast<uint32_t>(object.offset), scalar});
        continue;
      }
      const std::optional<uint32_t> count = count_children(type);
      if (!count || (objects += *count) > kMaxSubobjects) return std::nullopt;
      for (uint32_t i = 0; i < *count; ++i) pending.push_back(child_of(object, i));
    }
    std::ranges::sort(values, {}, &BlockValue::offset);
    return values;
  }

  Subobject child_of(const Subobject& parent, uint32_t index) const {
    const Definition& type = ids_[parent.type];
    if (type.op() == Op::OpTypeStruct) return member_of(type, index, parent);
    return {type.word(2), parent.offset + uint64_t{index} * stride_in(parent),
            fmt::format("{}[{}]", parent.name, index), parent.member,
            type.op() == Op::OpTypeMatrix};
  }

 private:
  /// Returns nothing for a run-time array, or for one whose length is an expression.
  std::optional<uint32_t> count_children(const Definition& type) const {
    if (type.op() == Op::OpTypeStruct) return type.from(2).size();
    if (type.op() == Op::OpTypeVector || type.op() == Op::OpTypeMatrix) return type.word(3);
    if (type.op() != Op::OpTypeArray) return std::nullopt;
    const Definition& length = ids_[type.word(3)];
    const auto given = specialized_.find(length.value_of(Decoration::SpecId));
    if (length.has(Decoration::SpecId) && given != specialized_.end()) return given->second;
    if (length.op() != Op::OpConstant && length.op() != Op::OpSpecConstant) return std::nullopt;
    return length.word(3);
  }

  /// Returns the bytes from one element, column or component of `parent` to the next. MatrixStride
  /// separates the columns of a column-major matrix, but the components of a row-major one's
  /// column.
  uint32_t stride_in(const Subobject& parent) const {
    const Definition& type = ids_[parent.type];
    if (type.is_array()) return type.value_of(Decoration::ArrayStride);
    const bool is_matrix = type.op() == Op::OpTypeMatrix;
    const bool is_row_major = parent.member && parent.member->has(Decoration::RowMajor);
    if (parent.member && (is_row_major ? parent.is_column : is_matrix))
      return parent.member->value_of(Decoration::MatrixStride);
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
  Subobject block{.type = ids.type_in(variable)};
  if (ids[block.type].is_array()) block.type = ids[block.type].word(2);
  const Definition& structure = ids[block.type];
  if (structure.op() != Op::OpTypeStruct) return std::nullopt;
  std::vector<Subobject> members;
  for (uint32_t i = 0; i < structure.from(2).size(); ++i)
    members.push_back(member_of(structure, i, block));
  std::ranges::stable_sort(members, {}, &Subobject::offset);

  const Flattener flattener(ids, specialized);
  std::vector<Subobject> element;
  uint32_t stride = 0;
  if (last_array == LastArray::Open && !members.empty() && ids[members.back().type].is_array()) {
    element.push_back(flattener.child_of(members.back(), 0));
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
  // Maps each id that is derived from the variable to the subobject that it points to or is a copy
  // of. Word 3 is the source operand of every instruction that is followed here.
  std::map<uint32_t, Subobject> objects{{variable, {.type = ids.type_in(variable)}}};
  std::vector<uint32_t> offsets;
  for (const SpirvInstruction each : ids.instructions()) {
    const auto source = objects.find(each.word(3));
    if (source == objects.end()) continue;
    Subobject object = source->second;
    if (each.op() == Op::OpBitcast && ids[each.word(1)].scalar_type() == "float") {
      offsets.push_back(object.offset);
    } else if (each.op() == Op::OpLoad) {
      objects[each.word(2)] = object;
    } else if (each.op() == Op::OpAccessChain || each.op() == Op::OpCompositeExtract) {
      const bool has_literals = each.op() == Op::OpCompositeExtract;
      const auto is_constant = [&](uint32_t id) { return ids[id].op() == Op::OpConstant; };
      if (!has_literals && !std::ranges::all_of(each.from(4), is_constant)) continue;
      for (const uint32_t index : each.from(4)) {
        object = flattener.child_of(object, has_literals ? index : ids[index].word(3));
        object.name.clear();
      }
      objects[each.word(2)] = object;
    }
  }
  return offsets;
}

}  // namespace genvk::amber
