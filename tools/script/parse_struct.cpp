// STRUCT. Members are laid out as GLSL's std430 and std140 rules say, unless the script gives an
// offset or a stride. A buffer chooses the rules later, so each structure is laid out by both.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "tools/registry/tables.h"
#include "tools/script/statements.h"
#include "tools/support/files.h"

namespace genvk::tools {
namespace {

/// Nesting multiplies the values, so they are limited for all of a script's structures together.
constexpr size_t kMostValues = 1 << 20;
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
  if (!registry::find_named(script.structures, member.type) && !parse_data_type(member.type))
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

uint64_t end_of_values(const DataType& type) {
  return uint64_t{type.offsets.back()} + type.scalar_of(type.offsets.size() - 1).bytes;
}

/// In the result, the stride is the room that the member takes.
StructLayout lay_out_member(const Member& member, const Script& script, Layout rules) {
  if (const Structure* inner = registry::find_named(script.structures, member.type))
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
      result.obstacle =
          fmt::format("the MATRIX_STRIDE of '{}' does not suit its columns", member.name);
    for (uint32_t i = 0; i < type.offsets.size(); ++i)
      type.offsets[i] = i / rows * *member.matrix_stride + i % rows * type.scalar.bytes;
    type.stride = columns * *member.matrix_stride;
  }
  type.stride = member.array_stride.value_or(type.stride);
  if (type.stride < end_of_values(type) && result.obstacle.empty())
    result.obstacle = fmt::format("the ARRAY_STRIDE of '{}' is less than its element", member.name);
  result.type = std::move(type);
  return result;
}

/// Appends a member. Until the structure is finished, its stride is where the last member ends.
void append(StructLayout& whole, const Member& member, const StructLayout& part) {
  DataType& type = whole.type;
  const uint64_t offset = member.offset.value_or(round_up(type.stride, part.alignment));
  if (whole.obstacle.empty()) whole.obstacle = part.obstacle;
  if (whole.obstacle.empty() && offset < type.stride) {
    whole.obstacle = fmt::format("the OFFSET of '{}' is {}, but the member before it ends at {}",
                                 member.name, offset, type.stride);
  }
  if (whole.obstacle.empty() && offset + part.type.stride > kMaxInputBytes)
    whole.obstacle = fmt::format("the limit on a buffer is {} MiB", kMaxInputBytes >> 20);
  if (!whole.obstacle.empty()) return;
  for (size_t i = 0; i < part.type.offsets.size(); ++i) {
    type.offsets.push_back(offset + part.type.offsets[i]);
    type.scalars.push_back(part.type.scalar_of(i));
  }
  type.stride = offset + part.type.stride;
  whole.alignment = std::max(whole.alignment, part.alignment);
}

void finish(StructLayout& whole, std::optional<uint32_t> stride, Layout rules) {
  DataType& type = whole.type;
  if (whole.obstacle.empty() && stride && (*stride < type.stride || *stride > kMaxInputBytes))
    whole.obstacle = fmt::format("its STRIDE is {}, but its members take {}", *stride, type.stride);
  if (!whole.obstacle.empty()) return;
  if (rules == Layout::Std140) whole.alignment = std::max(whole.alignment, kVec4Bytes);
  type.stride = stride.value_or(round_up(type.stride, whole.alignment));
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
    if (earlier_values + count_values(structure) > kMostValues)
      reader.fail(fmt::format("the limit on all structures together is {} values", kMostValues));
  }
  if (names.empty()) reader.fail("a structure needs a member");
  for (const Layout rules : kRules)
    finish(structure.layouts[static_cast<size_t>(rules)], stride, rules);
  return structure;
}

}  // namespace genvk::tools
