// Parses STRUCT statements, and computes the byte offset of each scalar value in the structure.
//
// Members are laid out by GLSL's std430 or std140 rules, unless the script gives an offset or a
// stride. Which rules apply is known only when a BUFFER uses the structure, so both layouts are
// computed here. A layout that fails records its error, for that BUFFER to report. Nested
// structures are flattened, and the offsets always ascend without overlap.
//
//   STRUCT particle
//     float mass               offset 0
//     vec3<float> position     offsets 16, 20 and 24, since a vec3 is aligned as a vec4
//     int32 age                offset 28
//   END                        stride 32
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "amber/parse/statements.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

/// The limit on the values in all of a script's structures. Nesting can grow them exponentially.
constexpr size_t kMaxValues = 1 << 20;
constexpr uint32_t kVec4Bytes = 16;

struct Member {
  std::string_view type;
  std::string name;
  std::optional<uint32_t> offset;
  std::optional<uint32_t> array_stride;
  std::optional<uint32_t> matrix_stride;

  bool is_matrix() const { return type.starts_with("mat") && type.find('<') != type.npos; }
  bool is_array() const { return type.ends_with("[]"); }
};

uint64_t round_up(uint64_t value, uint32_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

Member parse_member(Reader& reader, const Script& script) {
  Member member{.type = reader.word("the type of a member")};
  if (!find_named(script.structures, member.type) && !parse_data_type(member.type))
    reader.fail(fmt::format("unknown data type '{}'", member.type));
  member.name = reader.word("a name for the member");
  while (!reader.peek().empty()) {
    const auto option = reader.choice<std::optional<uint32_t> Member::*>({
        {"OFFSET", &Member::offset},
        {"ARRAY_STRIDE", &Member::array_stride},
        {"MATRIX_STRIDE", &Member::matrix_stride},
    });
    member.*option = reader.count();
  }
  if (member.array_stride && !member.is_array()) reader.fail("ARRAY_STRIDE is for an array");
  if (member.matrix_stride && !member.is_matrix()) reader.fail("MATRIX_STRIDE is for a matrix");
  return member;
}

/// Returns the offset of the byte after the last value, which leaves out trailing padding.
uint64_t end_of_values(const DataType& type) {
  return uint64_t{type.offsets.back()} + type.scalar_of(type.offsets.size() - 1).bytes;
}

/// Lays out one member at offset 0. The result's stride is the number of bytes that it occupies.
StructLayout lay_out_member(const Member& member, const Script& script, Layout rules) {
  if (const Structure* inner = find_named(script.structures, member.type))
    return inner->layout(rules);
  DataType type = *parse_data_type(member.type, rules);
  const uint32_t columns = member.is_matrix() ? member.type[3] - '0' : 1;
  const uint32_t rows = type.offsets.size() / columns;
  StructLayout result{.alignment = std::bit_ceil(type.stride / columns)};
  // A scalar may follow in the last quarter of a vec3.
  if (!member.is_matrix() && !member.is_array()) type.stride = end_of_values(type);
  if (member.matrix_stride) {
    if (*member.matrix_stride < rows * type.scalar.bytes ||
        *member.matrix_stride > kMaxInputBytes / columns)
      result.error =
          fmt::format("the MATRIX_STRIDE of '{}' does not suit its columns", member.name);
    for (uint32_t i = 0; i < type.offsets.size(); ++i)
      type.offsets[i] = i / rows * *member.matrix_stride + i % rows * type.scalar.bytes;
    type.stride = columns * *member.matrix_stride;
  }
  type.stride = member.array_stride.value_or(type.stride);
  if (type.stride < end_of_values(type) && result.error.empty())
    result.error = fmt::format("the ARRAY_STRIDE of '{}' is less than its element", member.name);
  result.type = std::move(type);
  return result;
}

/// Appends a member, which `field` lays out at offset 0. Until finish() is called, the structure's
/// stride is the offset at which its last member ends.
void append(StructLayout& layout, const Member& member, const StructLayout& field) {
  DataType& type = layout.type;
  const uint64_t offset = member.offset.value_or(round_up(type.stride, field.alignment));
  if (layout.error.empty()) layout.error = field.error;
  if (layout.error.empty() && offset < type.stride) {
    layout.error = fmt::format("the OFFSET of '{}' is {}, but the member before it ends at {}",
                               member.name, offset, type.stride);
  }
  if (layout.error.empty() && offset + field.type.stride > kMaxInputBytes)
    layout.error = kBufferTooLarge;
  if (!layout.error.empty()) return;
  for (size_t i = 0; i < field.type.offsets.size(); ++i) {
    type.offsets.push_back(offset + field.type.offsets[i]);
    type.scalars.push_back(field.type.scalar_of(i));
  }
  type.stride = offset + field.type.stride;
  layout.alignment = std::max(layout.alignment, field.alignment);
}

/// Sets the structure's stride: the script's, or else its size rounded up to its alignment.
void finish(StructLayout& layout, std::optional<uint32_t> stride, Layout rules) {
  DataType& type = layout.type;
  if (layout.error.empty() && stride && (*stride < type.stride || *stride > kMaxInputBytes))
    layout.error = fmt::format("its STRIDE is {}, but its members take {}", *stride, type.stride);
  if (!layout.error.empty()) return;
  if (rules == Layout::Std140) layout.alignment = std::max(layout.alignment, kVec4Bytes);
  type.stride = stride.value_or(round_up(type.stride, layout.alignment));
  type.scalar = type.scalars[0];
}

size_t count_values(const Structure& structure) {
  return std::max(structure.layouts[0].type.offsets.size(),
                  structure.layouts[1].type.offsets.size());
}

}  // namespace

Structure parse_struct(Reader& reader, const Script& script) {
  constexpr Layout kRules[] = {Layout::Std430, Layout::Std140};
  const int first_line = reader.where().line;
  Structure structure{.name = reader.new_name(script.structures, "structure")};
  if (parse_data_type(structure.name)) reader.fail("a structure needs a name that no type has");
  std::optional<uint32_t> stride;
  if (reader.accept("STRIDE")) stride = reader.count();
  reader.end_statement();

  size_t earlier_values = 0;
  for (const Structure& earlier : script.structures) earlier_values += count_values(earlier);
  for (StructLayout& layout : structure.layouts) layout.type = {.offsets = {}, .stride = 0};
  std::set<std::string> names;
  while (reader.continue_block("STRUCT", first_line)) {
    const Member member = parse_member(reader, script);
    if (!names.insert(member.name).second)
      reader.fail(fmt::format("there is already a member named '{}'", member.name));
    for (const Layout rules : kRules)
      append(structure.layouts[static_cast<size_t>(rules)], member,
             lay_out_member(member, script, rules));
    if (earlier_values + count_values(structure) > kMaxValues)
      reader.fail(fmt::format("the limit on all structures together is {} values", kMaxValues));
  }
  if (names.empty()) reader.fail("a structure needs a member");
  for (const Layout rules : kRules)
    finish(structure.layouts[static_cast<size_t>(rules)], stride, rules);
  return structure;
}

}  // namespace genvk::amber
