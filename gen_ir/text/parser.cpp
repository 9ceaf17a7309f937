// Parses the text form. A line is a declaration, or `%name = op.suffixes operands [immediate]`, and
// `;` starts a comment. Names are resolved at the end, so a phi may refer to a later value.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "abi/descriptor_heap.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/evaluate.h"
#include "gen_ir/text/names.h"
#include "gen_ir/text/text.h"

namespace genvk::ir {

namespace {

using Words = std::vector<std::string_view>;

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

template <typename Names>
std::optional<size_t> position_in(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

class Parser {
 public:
  Shader parse(std::string_view text) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      ++line_;
      parse_line(line.substr(0, line.find(';')));
    }
    for (const Reference& reference : references_) {
      line_ = reference.line;
      const auto found = values_.find(reference.name);
      if (found == values_.end()) fail("nothing defines", reference.name);
      shader_.function.set_operand(reference.use.user, reference.use.index, found->second);
    }
    return std::move(shader_);
  }

 private:
  /// An operand that names a value, and waits to be resolved.
  struct Reference {
    Use use;
    std::string_view name;
    uint32_t line;
  };

  [[noreturn]] void fail(std::string_view problem, std::string_view word) const {
    throw CompileError(fmt::format("line {}: {} `{}`", line_, problem, word));
  }

  template <typename Number, typename... Base>
  Number parse_number(std::string_view word, Base... base) const {
    Number number{};
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number, base...);
    if (error != std::errc{} || end != word.end()) fail("expected a number, not", word);
    return number;
  }

  uint64_t integer(std::string_view word) const {
    if (word.starts_with("0x")) return parse_number<uint64_t>(word.substr(2), 16);
    return word.starts_with('-') ? parse_number<int64_t>(word) : parse_number<uint64_t>(word);
  }

  /// The index of `word` in `names`. An unknown word is an error.
  template <typename Names>
  size_t index_of(const Names& names, std::string_view word) const {
    const auto position = position_in(names, word);
    if (!position) fail("unknown word", word);
    return *position;
  }

  Op operation(std::string_view word) const {
    for (const OpInfo& row : op_table::kRows) {
      if (row.name == word && !is_literal(row.op)) return row.op;
    }
    fail("unknown operation", word);
  }

  void parse_line(std::string_view line) {
    constexpr std::string_view kSeparators = " \t\r,=]";
    const size_t bracket = std::min(line.find('['), line.size());
    Words words = split(line.substr(0, bracket), kSeparators);
    if (words.empty() || parse_declaration(words)) return;

    std::string_view name;
    if (words[0].starts_with('%')) {
      name = words[0];
      words.erase(words.begin());
      if (words.empty()) fail("expected an operation after", name);
    }
    Instruction instruction = parse_mnemonic(words[0], !name.empty());
    if (bracket < line.size()) {
      instruction.immediate =
          parse_immediate(instruction.op, split(line.substr(bracket + 1), kSeparators));
    }
    std::vector<Value> operands;
    for (std::string_view word : std::span(words).subspan(1)) {
      operands.push_back(word.starts_with('%') ? Value{} : parse_literal(word));
    }
    const Value value = shader_.function.insert({}, instruction, operands);
    for (uint32_t i = 0; i < operands.size(); ++i) {
      if (!operands[i]) references_.push_back({{value, i}, words[i + 1], line_});
    }
    if (!name.empty() && !values_.emplace(name, value).second) fail("a second definition of", name);
  }

  Instruction parse_mnemonic(std::string_view word, bool has_result) const {
    const Words parts = split(word, ".");
    Instruction instruction{.op = operation(parts.empty() ? word : parts[0])};
    if (has_result) {
      const bool compares = info(instruction.op).signature == Signature::Compare;
      instruction.type = compares ? Type::Bool : Type::B32;
    }
    for (std::string_view suffix : std::span(parts).subspan(1)) {
      if (const auto type = position_in(kTypeNames, suffix)) {
        instruction.type = static_cast<Type>(*type);
      } else if (suffix == "unaligned") {
        instruction.immediate = kUnaligned;
      } else if (suffix.starts_with('x')) {
        instruction.components = parse_number<uint8_t>(suffix.substr(1));
      } else {
        instruction.flags |= 1 << index_of(kFlagNames, suffix);
      }
    }
    return instruction;
  }

  uint64_t parse_immediate(Op op, const Words& words) const {
    if (words.empty() || !has(op, kImmediate)) fail("a wrong immediate for", info(op).name);
    const uint64_t second = words.size() > 1 ? integer(words[1]) : 0;
    if (has(op, kAtomic)) return index_of(kAtomicOpNames, words[0]);
    if (op == Op::Loop) return index_of(kUnrollHintNames, words[0]);
    if (has(op, kConvergent)) return second << 8 | static_cast<uint64_t>(operation(words[0]));
    return words.size() > 1 ? integer(words[0]) << 32 | second : integer(words[0]);
  }

  Value parse_literal(std::string_view word) {
    Function& function = shader_.function;
    if (word == "true" || word == "false") return function.constant(Type::Bool, word == "true");
    const size_t colon = word.find(':');
    const Type type = colon == std::string_view::npos
                          ? Type::B32
                          : static_cast<Type>(index_of(kTypeNames, word.substr(colon + 1)));
    word = word.substr(0, colon);
    if (word == "undef") return function.undef(type);
    const bool is_real = !word.starts_with("0x") && word.find_first_of(".e") != std::string::npos;
    return function.constant(
        type, is_real ? float_bits(type, parse_number<double>(word)) : integer(word));
  }

  /// Returns false if the line does not start with a declaration's keyword.
  bool parse_declaration(const Words& words) {
    const std::string_view keyword = words[0];
    const auto field = [&](size_t index) {
      if (index >= words.size()) fail("too few numbers after", keyword);
      return parse_number<uint32_t>(words[index]);
    };
    abi::Interface& interface = shader_.interface;
    if (keyword == "local_size") {
      interface.local_size = {field(1), field(2), field(3)};
    } else if (keyword == "shared") {
      interface.shared_bytes = field(1);
    } else if (keyword == "scratch") {
      shader_.scratch_bytes = field(1);
    } else if (keyword == "float_controls") {
      shader_.preserve_denormals = field(1);
      shader_.flush_denormals = field(2);
      shader_.preserve_signed_zero_inf_nan = field(3);
      shader_.round_toward_zero = field(4);
    } else if (keyword == "variables") {
      for (size_t i = 1; i < words.size(); ++i) shader_.variables.push_back({field(i)});
    } else if (keyword == "pushed_words") {
      for (size_t i = 1; i < words.size(); ++i) interface.pushed_words.push_back(field(i));
    } else if (keyword == "constant_data") {
      for (size_t i = 1; i < words.size(); ++i) interface.constant_data.push_back(field(i));
    } else if (keyword == "resource" || keyword == "surface") {
      const uint32_t last = field(4);
      const auto kind = static_cast<abi::ResourceKind>(index_of(kResourceKindNames, words[1]));
      if (keyword == "resource") {
        const bool is_in_heap = words.size() > 5 && words[5] == "heap";
        const abi::HeapPlace heap =
            is_in_heap ? abi::HeapPlace{field(6), field(7), field(8) != 0} : abi::HeapPlace{};
        shader_.resources.push_back({kind, field(2), field(3), last, heap});
      }
      auto& table =
          kind == abi::ResourceKind::Sampler ? interface.sampler_table : interface.binding_table;
      if (keyword == "surface")
        table.push_back({kind, field(2), field(3), last, words.back() == "raw"});
    } else {
      return false;
    }
    return true;
  }

  Shader shader_;
  std::unordered_map<std::string_view, Value> values_;
  std::vector<Reference> references_;
  uint32_t line_ = 0;
};

}  // namespace

Shader parse(std::string_view text) { return Parser().parse(text); }

}  // namespace genvk::ir
