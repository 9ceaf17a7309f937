// The disassembler. Tests hold its text equal to that of Intel's own, iga64.

#include "hardware/isa/disassemble.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <vector>

#include "hardware/isa/encoding.h"
#include "hardware/isa/fields.h"
#include "hardware/isa/messages.h"
#include "hardware/isa/rules.h"

namespace genvk::hw {
namespace {

template <size_t kCount>
using Names = std::array<std::string_view, kCount>;

constexpr Names<14> kPredicates{"",        "",        ".anyv",   ".allv",  ".any2h",
                                ".all2h",  ".any4h",  ".all4h",  ".any8h", ".all8h",
                                ".any16h", ".all16h", ".any32h", ".all32h"};
constexpr Names<14> kAlign16Predicates{"", "", ".x", ".y", ".z", ".w", ".any4h", ".all4h"};
constexpr Names<10> kConditions{"", "eq", "ne", "gt", "ge", "lt", "le", "", "ov", "un"};
constexpr Names<16> kMathFunctions{"", "inv",  "log", "exp",  "sqt",  "rsqt", "sin",  "cos",
                                   "", "fdiv", "pow", "idiv", "iqot", "irem", "invm", "rsqtm"};
constexpr std::string_view kChannels = "xyzw";

template <size_t kCount>
std::string_view name_in(const Names<kCount>& names, auto value) {
  return names.at(static_cast<size_t>(value));
}

struct ArfName {
  Arf kind;
  std::string_view name;
  bool numbered;  ///< The others print their sub-register only if it is not 0.
};

constexpr auto kArfNames = std::to_array<ArfName>({
    {Arf::Null, "null", false},
    {Arf::Address, "a", true},
    {Arf::Accumulator, "acc", true},
    {Arf::Flag, "f", true},
    {Arf::ChannelEnable, "ce", false},
    {Arf::StackPointer, "sp", false},
    {Arf::State, "sr", true},
    {Arf::Control, "cr", true},
    {Arf::Notification, "n", true},
    {Arf::InstructionPointer, "ip", false},
    {Arf::ThreadDependency, "tdr", true},
    {Arf::Timestamp, "tm", true},
});

/// "r12.3", or without `with_subreg` "r12".
std::string register_name(const Operand& op, bool with_subreg = true) {
  if (op.indirect) {
    if (op.address_offset == 0) return fmt::format("r[a0.{}]", op.address_subreg);
    return fmt::format("r[a0.{},{}]", op.address_subreg, op.address_offset);
  }
  const std::string subreg = with_subreg ? fmt::format(".{}", op.subreg / size_of(op.type)) : "";
  if (op.is_grf()) return fmt::format("r{}{}", op.reg, subreg);
  const unsigned index = op.reg & 0xf;
  if (op.is(Arf::Accumulator) && index >= 2) return fmt::format("mme{}{}", index - 2, subreg);
  for (const ArfName& arf : kArfNames) {
    if (!op.is(arf.kind)) continue;
    if (arf.numbered) return fmt::format("{}{}{}", arf.name, index, subreg);
    return fmt::format("{}{}", arf.name, op.subreg == 0 ? "" : subreg);
  }
  return fmt::format("arf{:#x}{}", op.reg, subreg);
}

/// Decimal where a few digits give the value exactly, and otherwise the bits.
std::string float_text(uint64_t bits, Type type) {
  const unsigned width = 8 * size_of(type);
  const unsigned fraction_bits = type == Type::HF ? 10 : type == Type::F ? 23 : 52;
  const int max_exponent = (1 << (width - 1 - fraction_bits)) - 1;
  const uint64_t hidden_bit = uint64_t{1} << fraction_bits;
  const uint64_t fraction = bits & (hidden_bit - 1);
  const int exponent = bits >> fraction_bits & max_exponent;
  const std::string_view sign = bits >> (width - 1) != 0 ? "-" : "";
  if (exponent == max_exponent) {
    if (fraction == 0) return fmt::format("{}inf", sign);
    const uint64_t quiet = hidden_bit / 2;
    return fmt::format("{}{}nan(0x{:X})", sign, fraction & quiet ? 'q' : 's', fraction & ~quiet);
  }
  const double value = std::ldexp(exponent == 0 ? fraction : fraction | hidden_bit,
                                  std::max(exponent, 1) - max_exponent / 2 - fraction_bits);
  for (const std::string& text : {fmt::format("{:g}", value), fmt::format("{:e}", value)}) {
    double parsed = 0;
    std::from_chars(text.data(), text.data() + text.size(), parsed);
    if (type == Type::DF ? parsed != value : static_cast<float>(parsed) != value) continue;
    return fmt::format("{}{}{}", sign, text, text.find_first_of(".e") == text.npos ? ".0" : "");
  }
  return fmt::format("0x{:X}", bits);
}

std::string immediate_text(const Operand& op) {
  const unsigned unused = 64 - 8 * size_of(op.type);
  if (is_packed_vector(op.type)) return fmt::format("0x{:X}", op.immediate);
  const uint64_t top_aligned = op.immediate << unused;
  if (is_float(op.type)) return float_text(top_aligned >> unused, op.type);
  if (is_signed(op.type)) return fmt::format("{}", static_cast<int64_t>(top_aligned) >> unused);
  return fmt::format("0x{:X}", top_aligned >> unused);
}

std::string special_accumulator(const Operand& op, unsigned code) {
  const std::string name = register_name(op, /*with_subreg=*/false);
  return code < 8 ? fmt::format("{}.mme{}", name, code) : name + ".nomme";
}

std::string flag_name(const Instruction& inst) {
  return fmt::format("f{}.{}", inst.flag / 2, inst.flag % 2);
}

/// iga64 writes Align16 code in the Align1 syntax that means the same: a write mask of one channel
/// as a scalar operation, and a swizzle that repeats a double as a scalar source.
Instruction in_align1_terms(Instruction inst) {
  if (!inst.is_three_source() || inst.uses_special_accumulators()) return inst;
  const bool doubles = inst.dst.type == Type::DF;
  const unsigned mask = inst.dst.write_mask;
  const bool one_element = doubles ? mask == 0b0011 || mask == 0b1100 : std::has_single_bit(mask);
  if (one_element && inst.exec_size == (doubles ? 2 : 4)) {
    inst.exec_size = 1;
    inst.dst.subreg += std::countr_zero(mask) * std::min(size_of(inst.dst.type), 4U);
    inst.dst.write_mask = kWriteAll;
  }
  for (Operand& src : inst.src) {
    if (repeats_double(src)) {
      src.subreg += src.swizzle == kRepeatSecondDouble ? 8 : 0;
      src.region = kScalar;
    }
    if (src.region.is_scalar()) src.swizzle = kIdentitySwizzle;
  }
  return inst;
}

/// The byte offsets that a branch at `offset` names.
std::vector<uint32_t> jump_targets(const Instruction& inst, const Traits& traits, uint32_t offset) {
  if (!inst.has(kJip) || !inst.src[0].is_null()) return {};
  const uint32_t base = inst.opcode == Opcode::Calla ? 0 : offset;
  if (!fields::has_uip(inst.opcode, fields::layout_of(traits))) return {base + inst.jip};
  return {base + inst.jip, base + inst.uip};
}

class Printer {
 public:
  Printer(const Instruction& inst, const Traits& traits, uint32_t offset, bool compacted)
      : inst_(in_align1_terms(inst)), traits_(traits), offset_(offset), compacted_(compacted) {}

  std::string print() {
    column(predicate(), 8);
    column(mnemonic(), inst_.condition == Condition::None && !has_early_out() ? 28 : 17);
    if (has_early_out()) column(fmt::format("(eo){}", flag_name(inst_)), 11);
    if (inst_.condition != Condition::None) {
      column(fmt::format("({}){}", name_in(kConditions, inst_.condition), flag_name(inst_)), 11);
    }
    if (inst_.has(kSend)) {
      print_send();
    } else if (inst_.has(kJip) || inst_.opcode == Opcode::Ret) {
      print_branch();
    } else {
      if (inst_.has(kDestination)) column(destination(), 18);
      for (unsigned i = 0; i < inst_.source_count(); ++i) column(source(i), 20);
    }
    print_options();
    line_.erase(line_.find_last_not_of(' ') + 1);
    return line_;
  }

 private:
  /// A long entry pushes the next one along, without moving those after it if it can.
  void column(std::string_view text, size_t width) {
    line_ += text;
    column_end_ += width;
    line_.resize(std::max(column_end_, line_.size() + 1), ' ');
  }

  bool has_early_out() const {
    return inst_.opcode == Opcode::Math && inst_.uses_special_accumulators();
  }

  std::string predicate() const {
    if (inst_.predicate == Predicate::None) return inst_.no_mask ? "(W)" : "";
    const bool align16 = inst_.align16 || inst_.is_three_source();
    return fmt::format("({}{}{}{})", inst_.no_mask ? "W&" : "", inst_.invert_predicate ? "~" : "",
                       flag_name(inst_),
                       name_in(align16 ? kAlign16Predicates : kPredicates, inst_.predicate));
  }

  std::string mnemonic() const {
    std::string text(info(inst_.opcode).name);
    if (inst_.opcode == Opcode::Math)
      text += fmt::format(".{}", name_in(kMathFunctions, inst_.math));
    const bool has_control =
        inst_.opcode == Opcode::If || inst_.opcode == Opcode::Else || inst_.opcode == Opcode::Goto;
    if (has_control && inst_.branch_control) text += ".b";
    switch (inst_.opcode) {
      case Opcode::Illegal:
      case Opcode::Nop:
      case Opcode::Jmpi:
      case Opcode::Wait: return text;
      default: return fmt::format("{} ({}|M{})", text, inst_.exec_size, inst_.channel_offset);
    }
  }

  std::string destination() const {
    const Operand& dst = inst_.dst;
    std::string text = inst_.saturate ? "(sat)" : "";
    if (inst_.uses_special_accumulators()) {
      text += special_accumulator(dst, dst.write_mask);
    } else {
      text += fmt::format("{}<{}>", register_name(dst),
                          std::max<int>(dst.region.horizontal, dst.is_null()));
      if (dst.write_mask != kWriteAll) text += '.';
      for (unsigned i = 0; i < 4 && dst.write_mask != kWriteAll; ++i) {
        if ((dst.write_mask >> i & 1) != 0) text += kChannels[i];
      }
    }
    return fmt::format("{}:{}", text, info(dst.type).name);
  }

  std::string region(unsigned index) const {
    const Region& r = inst_.src[index].region;
    if (inst_.is_three_source()) {
      if (index == 2) return r.is_scalar() ? "<0>" : "<1>";
      return r.is_scalar() ? "<0;0>" : "<2;1>";
    }
    if (r.vertical == Region::kAddressPerRow) return fmt::format("<{},{}>", r.width, r.horizontal);
    return fmt::format("<{};{},{}>", r.vertical, r.width, r.horizontal);
  }

  std::string source(unsigned index) const {
    const Operand& src = inst_.src[index];
    if (src.is_immediate()) return fmt::format("{}:{}", immediate_text(src), info(src.type).name);
    std::string text;
    // iga64 spells it so even where, without Traits::logical_source_modifiers, it means -x.
    if (src.negate) text += inst_.has(kLogic) ? '~' : '-';
    if (src.absolute) text += "(abs)";
    if (inst_.uses_special_accumulators()) {
      text += special_accumulator(src, src.swizzle & 0xf);
    } else {
      text += register_name(src) + region(index);
      if (src.swizzle != kIdentitySwizzle) text += '.';
      for (unsigned i = 0; i < 4 && src.swizzle != kIdentitySwizzle; ++i) {
        text += kChannels[src.swizzle >> 2 * i & 3];
      }
    }
    return fmt::format("{}:{}", text, info(src.type).name);
  }

  void print_branch() {
    if (inst_.has(kDestination)) column(register_name(inst_.dst), 18);
    if (!inst_.src[0].is_null()) return column(register_name(inst_.src[0]), 20);
    const std::vector<uint32_t> targets = jump_targets(inst_, traits_, offset_);
    for (uint32_t target : targets) column(fmt::format("L{}", static_cast<int32_t>(target)), 20);
  }

  /// A send's types mean nothing, and iga64 leaves out the usual ones.
  std::string send_operand(const Operand& op, bool always_typed = false) const {
    std::string name = register_name(op, /*with_subreg=*/false);
    if (op.type == Type::UD && !always_typed) return name;
    return fmt::format("{}:{}", name, info(op.type).name);
  }

  void print_send() {
    const SendFields& send = inst_.send;
    column(send_operand(inst_.dst, inst_.has(kSplitSend) || traits_.gen < Gen::Gen8), 10);
    column(send_operand(inst_.src[0]), 8);
    if (inst_.has(kSplitSend)) column(register_name(inst_.src[1], /*with_subreg=*/false), 8);
    const uint32_t extended =
        send.extended | send.end_of_thread << 5 | static_cast<uint32_t>(send.function);
    column(send.indirect_extended ? fmt::format("a0.{}", send.extended_subreg)
                                  : fmt::format("0x{:X}", extended),
           8);
    column(send.indirect_descriptor ? "a0.0" : fmt::format("0x{:08X}", send.descriptor), 12);
  }

  void print_options() {
    const auto all = std::to_array<std::pair<bool, std::string_view>>({
        {inst_.accumulator_write, "AccWrEn"},
        {inst_.thread_control == ThreadControl::Atomic, "Atomic"},
        {inst_.breakpoint, "Breakpoint"},
        {compacted_, "Compacted"},
        {inst_.send.end_of_thread, "EOT"},
        {inst_.no_dependency_check, "NoDDChk"},
        {inst_.no_dependency_clear, "NoDDClr"},
        {inst_.thread_control == ThreadControl::Switch, "Switch"},
    });
    std::vector<std::string_view> set;
    for (const auto& [is_set, name] : all) {
      if (is_set) set.push_back(name);
    }
    if (!set.empty()) line_ += fmt::format("{{{}}} ", fmt::join(set, ","));
    if (inst_.has(kSend) && !inst_.send.indirect_descriptor) print_message();
  }

  void print_message() {
    const SendFields& send = inst_.send;
    const std::optional<Message> message = parse_message(send, traits_);
    line_ +=
        fmt::format("// {}, sends {}+{}, gets {}", message ? name_of(message->kind) : "message",
                    message_length(send.descriptor), second_payload_length(send.extended),
                    response_length(send.descriptor));
  }

  Instruction inst_;
  const Traits& traits_;
  uint32_t offset_;
  bool compacted_;
  std::string line_;
  size_t column_end_ = 0;
};

}  // namespace

std::string disassemble(const Instruction& inst, const Traits& traits, uint32_t offset) {
  return Printer(inst, traits, offset, /*compacted=*/false).print();
}

std::string disassemble(std::span<const uint8_t> code, const Traits& traits) {
  std::vector<std::pair<uint32_t, Decoded>> program;
  std::vector<uint32_t> labels;
  for (uint32_t offset = 0; offset < code.size(); offset += program.back().second.size) {
    const Decoded decoded = decode(code.subspan(offset), traits);
    for (uint32_t target : jump_targets(decoded.inst, traits, offset)) labels.push_back(target);
    program.emplace_back(offset, decoded);
  }
  std::sort(labels.begin(), labels.end());
  std::string text;
  const auto print_label = [&](uint32_t offset) {
    if (std::binary_search(labels.begin(), labels.end(), offset))
      text += fmt::format("L{}:\n", offset);
  };
  for (const auto& [offset, decoded] : program) {
    print_label(offset);
    const bool compacted = decoded.size == kCompactInstructionBytes;
    text += decoded.error.empty() ? Printer(decoded.inst, traits, offset, compacted).print()
                                  : fmt::format("// byte {}: {}", offset, decoded.error);
    text += '\n';
  }
  print_label(code.size());
  return text;
}

}  // namespace genvk::hw
