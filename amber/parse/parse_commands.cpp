// Parses the commands: RUN, COPY, EXPECT and REPEAT. Every offset and area of an EXPECT is checked
// against its buffer here, so that evaluating it later needs no bounds check.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "amber/model/expectations.h"
#include "amber/parse/statements.h"

namespace genvk::amber {
namespace {

using Action = decltype(Command::action);

Run parse_run(Reader& reader, const Script& script) {
  Run run{.is_timed = reader.accept("TIMED_EXECUTION")};
  run.pipeline = reader.reference(script.pipelines, "pipeline");
  for (uint32_t& groups : run.groups) groups = reader.count();
  return run;
}

/// Fails unless the two buffers have the same layout of values and the same size.
void require_alike(Reader& reader, const Buffer& a, const Buffer& b) {
  if (a.type.scalar != b.type.scalar || a.type.offsets != b.type.offsets ||
      (a.type.scalars != b.type.scalars && (a.type.is_mixed() || b.type.is_mixed()))) {
    reader.fail(fmt::format("'{}' and '{}' have different data types", a.name, b.name));
  }
  if (a.size() != b.size()) {
    reader.fail(
        fmt::format("'{}' has {} bytes, but '{}' has {}", a.name, a.size(), b.name, b.size()));
  }
}

Copy parse_copy(Reader& reader, const Script& script) {
  Copy copy{.from = reader.reference(script.buffers, "buffer")};
  reader.expect("TO");
  copy.to = reader.reference(script.buffers, "buffer");
  if (copy.from == copy.to) reader.fail("a buffer cannot be copied to itself");
  require_alike(reader, script.buffers[copy.from], script.buffers[copy.to]);
  return copy;
}

std::vector<Tolerance> parse_tolerances(Reader& reader) {
  constexpr size_t kMaxTolerances = 4;
  std::vector<Tolerance> tolerances;
  if (!reader.accept("TOLERANCE")) return tolerances;
  while (tolerances.size() < kMaxTolerances) {
    std::optional<Tolerance> tolerance = parse_tolerance(reader.peek());
    if (!tolerance) break;
    reader.word("a tolerance");
    tolerance->is_percent |= reader.accept("%");
    tolerances.push_back(*tolerance);
  }
  if (tolerances.empty()) reader.fail_expecting("a tolerance such as 0.01 or 1%");
  return tolerances;
}

/// Converts a byte offset in a buffer of structures to the index of the value that starts there.
/// Members differ in type and spacing, so a comparison cannot start anywhere else.
size_t index_of_member(Reader& reader, const DataType& type, size_t offset) {
  // The start of an element means its first member, even if padding comes before that member.
  const size_t within = offset % type.stride;
  const auto member = within == 0 ? type.offsets.begin() : std::ranges::find(type.offsets, within);
  if (member == type.offsets.end())
    reader.fail(fmt::format("no member of the structure starts at byte {}", offset));
  return offset / type.stride * type.offsets.size() + (member - type.offsets.begin());
}

/// Parses what follows "EXPECT buffer IDX offset": a tolerance, a comparison and the values.
ExpectValues parse_expect_values(Reader& reader, const Buffer& buffer, ExpectValues expect) {
  const DataType& type = buffer.type;
  if (type.is_structure())
    expect.first_value = index_of_member(reader, type, std::exchange(expect.offset, 0));
  expect.tolerances = parse_tolerances(reader);
  expect.comparison = reader.choice<Comparison>({
      {"EQ", Comparison::Equal},
      {"NE", Comparison::NotEqual},
      {"LT", Comparison::Less},
      {"LE", Comparison::LessOrEqual},
      {"GT", Comparison::Greater},
      {"GE", Comparison::GreaterOrEqual},
  });
  if (!expect.tolerances.empty() && expect.comparison != Comparison::Equal) {
    reader.fail("TOLERANCE goes only with EQ");
  }
  do {
    expect.values.push_back(
        reader.number(type.scalar_of(expect.first_value + expect.values.size())));
  } while (!reader.peek().empty());

  const size_t last = expect.first_value + expect.values.size() - 1;
  const size_t end = expect.offset + type.offset_of(last) + type.scalar_of(last).bytes;
  if (end > buffer.size()) {
    reader.fail(fmt::format("the values end at byte {}, but '{}' has {} (IDX counts bytes)", end,
                            buffer.name, buffer.size()));
  }
  return expect;
}

/// Parses what follows "EXPECT image IDX x": y, the rectangle's size, the colour and tolerances.
ExpectColor parse_expect_color(Reader& reader, const Buffer& image, size_t index, uint32_t x) {
  const uint32_t y = reader.count();
  reader.expect("SIZE");
  const VkExtent2D size{reader.count(), reader.count()};
  if (image.type.channels.empty()) reader.fail("colours need a format that is not packed");
  if (size.width == 0 || size.height == 0 || uint64_t{x} + size.width > image.extent.width ||
      uint64_t{y} + size.height > image.extent.height) {
    reader.fail(fmt::format("the area is empty or outside '{}', which is {} x {}", image.name,
                            image.extent.width, image.extent.height));
  }
  ExpectColor expect{index, {{static_cast<int32_t>(x), static_cast<int32_t>(y)}, size}};
  expect.color.resize(reader.choice<size_t>({{"EQ_RGB", 3}, {"EQ_RGBA", 4}}));
  for (uint32_t& channel : expect.color) {
    channel = static_cast<uint32_t>(reader.number({Scalar::Kind::Unsigned, 1}));
  }
  expect.tolerances = parse_tolerances(reader);
  return expect;
}

/// Parses what follows "EXPECT buffer" in a comparison with another buffer.
ExpectBuffer parse_expect_buffer(Reader& reader, const Script& script, size_t index) {
  using Measure = ExpectBuffer::Measure;
  ExpectBuffer expect{.buffer = index};
  if (!reader.peek().ends_with("_BUFFER")) reader.fail_expecting("IDX or EQ_BUFFER");
  expect.measure = reader.choice<Measure>({
      {"EQ_BUFFER", Measure::Bytes},
      {"RMSE_BUFFER", Measure::RootMeanSquare},
      {"EQ_HISTOGRAM_EMD_BUFFER", Measure::HistogramDistance},
  });
  expect.reference = reader.reference(script.buffers, "buffer");
  const Buffer& buffer = script.buffers[index];
  require_alike(reader, buffer, script.buffers[expect.reference]);
  if (expect.measure == Measure::HistogramDistance &&
      (buffer.type.is_mixed() || buffer.type.scalar != Scalar{Scalar::Kind::Unsigned, 1})) {
    reader.fail("a histogram needs unsigned 8-bit channels");
  }
  if (expect.measure != Measure::Bytes) {
    reader.expect("TOLERANCE");
    expect.tolerance = reader.real();
  }
  return expect;
}

Action parse_expect(Reader& reader, const Script& script) {
  const size_t index = reader.reference(script.buffers, "buffer");
  if (!reader.accept("IDX")) return parse_expect_buffer(reader, script, index);
  const uint32_t position = reader.count();
  if (reader.at_number()) return parse_expect_color(reader, script.buffers[index], index, position);
  return parse_expect_values(reader, script.buffers[index], {.buffer = index, .offset = position});
}

/// Parses any command but REPEAT, which cannot nest.
std::optional<Command> parse_simple_command(Reader& reader, const Script& script) {
  const int line = reader.where().line;
  if (reader.accept("RUN")) return Command{line, parse_run(reader, script)};
  if (reader.accept("COPY")) return Command{line, parse_copy(reader, script)};
  if (reader.accept("EXPECT")) return Command{line, parse_expect(reader, script)};
  return std::nullopt;
}

}  // namespace

std::optional<Command> parse_command(Reader& reader, const Script& script) {
  if (!reader.accept("REPEAT")) return parse_simple_command(reader, script);
  const int line = reader.where().line;
  Repeat repeat{.count = reader.count(), .is_unordered = reader.accept("UNORDERED")};
  if (repeat.count == 0) reader.fail("REPEAT needs a count above 0");
  while (reader.continue_block("REPEAT", line)) {
    std::optional<Command> command = parse_simple_command(reader, script);
    if (!command) reader.fail_expecting("RUN, COPY, EXPECT or END");
    const Run* const run = std::get_if<Run>(&command->action);
    if (repeat.is_unordered && (!run || run->is_timed)) {
      reader.fail("an UNORDERED block takes only RUN, without TIMED_EXECUTION");
    }
    reader.end_statement();
    repeat.commands.push_back(std::move(*command));
  }
  return Command{line, std::move(repeat)};
}

}  // namespace genvk::amber
