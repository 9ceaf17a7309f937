#include "codegen/machine/text.h"

#include <fmt/format.h>

#include <sstream>
#include <stdexcept>

namespace genvk::codegen {

namespace {

using Names = std::initializer_list<std::string_view>;

// In the order of their enumerations.
const Names kKinds{"",
                   "send",
                   "indirect",
                   "multiply_high",
                   "set_float_mode",
                   "set_shared_index",
                   "wait",
                   "end_of_thread",
                   "undefined",
                   "keep",
                   "if",
                   "else",
                   "endif",
                   "loop",
                   "break",
                   "endloop"};
const Names kDefinitions{"once", "payload", "pieces", "phi", "arrives"};
const Names kConditions{"", "eq", "ne", "gt", "ge", "lt", "le"};
const Names kMathFunctions{"",    "inv", "log",  "exp", "sqrt", "rsq",      "sin",
                           "cos", "",    "fdiv", "pow", "idiv", "quotient", "remainder"};

template <typename Enum>
std::string_view name_of(const Names& names, Enum item) {
  return names.begin()[static_cast<size_t>(item)];
}

template <typename Enum>
bool find_name(const Names& names, std::string_view word, Enum& item) {
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) item = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

/// The value that an operand suggests when it is the first to name it.
Value implied_value(const Operand& operand, Lanes lanes) {
  const unsigned size =
      std::max({4U, operand.size(), 1U * operand.extent, 1U * operand.stride * lanes.count});
  return {.size = static_cast<uint16_t>(size),
          .alignment = static_cast<uint8_t>(std::min(size, 128U)),
          .masked = !lanes.no_mask && operand.stride != 0};
}

std::string describe(const Value& value) {
  if (value.is_flag) return fmt::format("flag {}", name_of(kDefinitions, value.definition));
  return fmt::format("size={} align={} {}{}{}", value.size, value.alignment,
                     name_of(kDefinitions, value.definition), value.masked ? " masked" : "",
                     value.address != 0 ? fmt::format(" at={}", value.address) : "");
}

std::string to_text(const Operand& operand) {
  const std::string_view type = hw::info(operand.type).name;
  if (!operand) return fmt::format("_:{}", type);
  if (operand.is_immediate()) return fmt::format("{:#x}:{}", operand.bits, type);
  if (!operand.is_value()) return fmt::format("spilled:{}", type);
  std::string text =
      fmt::format("{}{}%{}", operand.negate ? "-" : "", operand.absolute ? "|" : "", operand.value);
  if (operand.offset != 0) text += fmt::format("+{}", operand.offset);
  if (operand.stride != operand.size()) text += fmt::format("<{}>", operand.stride);
  if (operand.extent != 0) text += fmt::format("[{}]", operand.extent);
  return fmt::format("{}:{}", text, type);
}

std::string to_text(const Instruction& inst) {
  std::string text = fmt::format(
      "{}({})", inst.kind == Kind::Alu ? hw::info(inst.opcode).name : name_of(kKinds, inst.kind),
      inst.lanes.count);
  size_t sources = inst.src.size();
  while (sources > 0 && !inst.src[sources - 1]) --sources;
  if (inst.dst || sources != 0) text += " " + to_text(inst.dst);
  for (size_t i = 0; i < sources; ++i) text += ", " + to_text(inst.src[i]);

  const auto word = [&](bool present, std::string_view name) {
    if (present) text += fmt::format(" {}", name);
  };
  const auto number = [&](std::string_view name, uint32_t value) {
    if (value != 0) text += fmt::format(" {}={}", name, value);
  };
  number("first", inst.lanes.first);
  word(inst.lanes.no_mask, "nomask");
  word(inst.saturate, "sat");
  word(inst.condition != hw::Condition::None, name_of(kConditions, inst.condition));
  word(inst.math != hw::MathFunction::None, name_of(kMathFunctions, inst.math));
  number("flag", inst.flag);
  word(inst.predicated, inst.invert_predicate ? "unless" : "if");
  word(inst.divergent, "divergent");
  number("unit", static_cast<uint32_t>(inst.send.function));
  word(inst.send.descriptor != 0, fmt::format("descriptor={:#x}", inst.send.descriptor));
  number("extended", inst.send.extended);
  word(inst.send.indirect_extended, "bindless");
  number("reads", inst.reads);
  number("writes", inst.writes);
  return text;
}

class Parser {
 public:
  Program run(std::string_view text) {
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string first;
      if (!(words >> first)) continue;
      try {
        first == "value" ? parse_value(words) : parse_instruction(first, words);
      } catch (const std::logic_error& error) {
        throw std::invalid_argument(fmt::format("cannot read `{}`: {}", line, error.what()));
      }
    }
    return std::move(program_);
  }

 private:
  static constexpr ValueId kMaxValues = 1 << 22;

  static uint64_t number_after(const std::string& word, char mark, uint64_t absent = 0) {
    const size_t at = word.find(mark);
    return at == std::string::npos ? absent : std::stoull(word.substr(at + 1), nullptr, 0);
  }

  /// Declares the value, unless that has happened.
  ValueId declare(uint64_t id, const Value& value) {
    if (id == 0 || id > kMaxValues) throw std::invalid_argument("no such value");
    if (id >= program_.values.size()) program_.values.resize(id + 1);
    if (program_.values[id].size == 0 && !program_.values[id].is_flag) program_.values[id] = value;
    return id;
  }

  void parse_value(std::istringstream& words) {
    std::string name;
    words >> name;
    Value value;
    for (std::string word; words >> word;) {
      if (word.starts_with("size="))
        value.size = number_after(word, '=');
      else if (word.starts_with("align="))
        value.alignment = number_after(word, '=');
      else if (word.starts_with("at="))
        value.address = number_after(word, '=');
      else if (word == "masked")
        value.masked = true;
      else if (word == "flag")
        value.is_flag = true;
      else if (!find_name(kDefinitions, word, value.definition))
        throw std::invalid_argument(word);
    }
    const ValueId id = declare(number_after(name, '%'), value);
    if (value.definition == Definition::Arrives && value.address == 0) program_.header = id;
  }

  Operand parse_operand(std::string word, Lanes lanes) {
    if (word.ends_with(',')) word.pop_back();
    const auto type =
        std::ranges::find(hw::kTypes, word.substr(word.find(':') + 1), &hw::TypeInfo::name);
    if (type == hw::kTypes.end()) throw std::invalid_argument(word);
    Operand operand{.type = static_cast<Type>(type - hw::kTypes.begin())};
    if (word.starts_with('_')) return operand;
    if (word.starts_with("spilled")) return {Operand::Kind::SpillDwords};
    if (word.find('%') == std::string::npos)
      return literal(operand.type, std::stoull(word, nullptr, 0));
    operand.kind = Operand::Kind::Value;
    operand.negate = word.starts_with('-');
    operand.absolute = word.find('|') != std::string::npos;
    operand.offset = number_after(word, '+');
    operand.stride = number_after(word, '<', operand.size());
    operand.extent = number_after(word, '[');
    operand.value = declare(number_after(word, '%'), implied_value(operand, lanes));
    return operand;
  }

  void parse_attribute(const std::string& word, Instruction& inst) {
    const uint64_t number = number_after(word, '=');
    const std::string name = word.substr(0, word.find('='));
    if (name == "first")
      inst.lanes.first = number;
    else if (name == "nomask")
      inst.lanes.no_mask = true;
    else if (name == "sat")
      inst.saturate = true;
    else if (name == "flag")
      inst.flag = declare(number, {.is_flag = true});
    else if (name == "if")
      inst.predicated = true;
    else if (name == "unless")
      inst.predicated = inst.invert_predicate = true;
    else if (name == "divergent")
      inst.divergent = true;
    else if (name == "unit")
      inst.send.function = static_cast<hw::SharedFunction>(number);
    else if (name == "descriptor")
      inst.send.descriptor = number;
    else if (name == "extended")
      inst.send.extended = number;
    else if (name == "bindless")
      inst.send.indirect_extended = true;
    else if (name == "reads")
      inst.reads = number;
    else if (name == "writes")
      inst.writes = number;
    else if (!find_name(kConditions, name, inst.condition) &&
             !find_name(kMathFunctions, name, inst.math))
      throw std::invalid_argument(word);
  }

  void parse_instruction(const std::string& head, std::istringstream& words) {
    Instruction inst{.lanes = active_lanes(number_after(head, '(', 1))};
    const std::string name = head.substr(0, head.find('('));
    if (!find_name(kKinds, name, inst.kind)) {
      const auto opcode = std::ranges::find(hw::kOpcodes, name, &hw::OpcodeInfo::name);
      if (opcode == hw::kOpcodes.end()) throw std::invalid_argument(name);
      inst.opcode = opcode->opcode;
    }
    std::vector<std::string> operands;
    for (std::string word; words >> word;) {
      word.find(':') != std::string::npos ? operands.push_back(word) : parse_attribute(word, inst);
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      (i == 0 ? inst.dst : inst.src.at(i - 1)) = parse_operand(operands[i], inst.lanes);
    }
    if (!inst.lanes.no_mask)
      program_.simd_width =
          std::max<uint32_t>(program_.simd_width, inst.lanes.first + inst.lanes.count);
    program_.instructions.push_back(inst);
  }

  Program program_;
};

}  // namespace

std::string to_text(const Program& program) {
  std::string text;
  std::vector<bool> seen(program.values.size());
  size_t depth = 0;
  for (const Instruction& inst : program.instructions) {
    depth -= inst.kind == Kind::Else || inst.kind == Kind::EndIf || inst.kind == Kind::EndLoop;
    const std::string indent(2 * depth, ' ');
    for_each_value_operand(inst, [&](const Operand& operand) {
      if (seen[operand.value]) return;
      seen[operand.value] = true;
      const std::string description = describe(program.value_of(operand));
      if (description != describe(implied_value(operand, inst.lanes))) {
        text += fmt::format("{}value %{} {}\n", indent, operand.value, description);
      }
    });
    text += indent + to_text(inst) + "\n";
    depth += inst.kind == Kind::If || inst.kind == Kind::Else || inst.kind == Kind::Loop;
  }
  return text;
}

Program parse_program(std::string_view text) { return Parser().run(text); }

}  // namespace genvk::codegen
