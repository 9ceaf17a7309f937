// Parses what a PIPELINE says about an OpenCL kernel: its arguments, its range and its build
// options.
#include "amber/parse/statements.h"

namespace genvk::amber {
namespace {

/// Parses "ARG_NAME name" or "ARG_NUMBER number".
std::string parse_argument(Reader& reader) {
  const bool by_name = reader.choice<bool>({{"ARG_NAME", true}, {"ARG_NUMBER", false}});
  return by_name ? std::string(reader.word("the name of an argument"))
                 : std::to_string(reader.count());
}

ArgumentValue::Bytes parse_typed_value(Reader& reader) {
  const std::optional<DataType> type = parse_data_type(reader.peek());
  if (!type) reader.fail_expecting("a data type");
  reader.word("a data type");
  ArgumentValue::Bytes bytes(type->stride);
  for (const uint32_t offset : type->offsets) {
    type->scalar.store(reader.number(type->scalar), &bytes[offset]);
  }
  return bytes;
}

std::vector<uint32_t> parse_dimensions(Reader& reader) {
  std::vector<uint32_t> numbers{reader.count()};
  while (numbers.size() < 3 && reader.at_number()) numbers.push_back(reader.count());
  return numbers;
}

}  // namespace

void parse_bound_argument(Reader& reader, KernelCall& call, decltype(ArgumentValue::value) value) {
  call.arguments.push_back({reader.where().line, parse_argument(reader), std::move(value)});
}

bool parse_kernel_statement(Reader& reader, KernelCall& call) {
  if (reader.accept("LOCAL_SIZE")) {
    call.local_size = parse_dimensions(reader);
  } else if (reader.accept("GLOBAL_OFFSET")) {
    call.global_offset = parse_dimensions(reader);
  } else if (reader.accept("SET")) {
    reader.expect("KERNEL");
    parse_bound_argument(reader, call, ArgumentValue::Bytes());
    ArgumentValue& argument = call.arguments.back();
    if (reader.choice<bool>({{"AS", false}, {"LOCAL_BYTES", true}})) {
      argument.value = ArgumentValue::LocalMemory{reader.count()};
    } else {
      argument.value = parse_typed_value(reader);
    }
  } else {
    return false;
  }
  return true;
}

}  // namespace genvk::amber
