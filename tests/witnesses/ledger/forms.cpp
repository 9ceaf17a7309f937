#include "tests/witnesses/ledger/forms.h"

#include <fmt/format.h>

#include "hardware/isa/messages.h"

namespace genvk {
namespace {

using hw::Instruction;
using hw::MessageKind;
using hw::Operand;

constexpr std::string_view kMathFunctions[] = {"",     "inv",  "log",  "exp",  "sqrt", "rsq",
                                               "sin",  "cos",  "",     "fdiv", "pow",  "idiv",
                                               "iqot", "irem", "invm", "rsqtm"};
constexpr std::string_view kArchitectureRegisters[] = {
    "null", "a0", "acc", "flag", "ce", "msg", "sp", "sr", "cr", "n", "ip", "tdr", "tm", "", "", ""};
constexpr std::string_view kPredicates[] = {
    "",      "normal", "anyv",   "allv",   "any2h",  "all2h",  "any4h", "all4h",
    "any8h", "all8h",  "any16h", "all16h", "any32h", "all32h", "",      ""};

template <typename Enum>
unsigned number(Enum value) {
  return static_cast<unsigned>(value);
}

std::string name_of(const Instruction& inst) {
  std::string name(hw::info(inst.opcode).name);
  if (inst.opcode == hw::Opcode::Math)
    name += fmt::format(".{}", kMathFunctions[number(inst.math)]);
  return name;
}

/// No rule tells signed types from unsigned ones.
std::string_view class_of(hw::Type type) {
  const std::string_view name = hw::info(type).name;
  return name.substr(name.starts_with('u') ? 1 : 0);
}

std::string region_of(const Operand& operand, bool is_destination, unsigned lanes) {
  const hw::Region& region = operand.region;
  if (region.vertical == hw::Region::kAddressPerRow) return "an address a row";
  if (lanes == 1 || (!is_destination && region.is_scalar())) return "scalar";
  const unsigned step = region.element(1);
  bool is_linear = true;
  for (unsigned lane = 0; lane < lanes; ++lane) is_linear &= region.element(lane) == lane * step;
  if (is_destination || is_linear)
    return fmt::format("stride {}", is_destination ? region.horizontal : step);
  return fmt::format("<{};{},{}>", region.vertical, region.width, region.horizontal);
}

void add_operand(const Instruction& inst, const Operand& operand, bool is_destination,
                 Forms& forms) {
  const std::string_view role = is_destination ? "destination" : "source";
  if (operand.is_null()) return;
  if (operand.is_immediate()) {
    forms.insert(fmt::format("operand: immediate {}", class_of(operand.type)));
    return;
  }
  if (!operand.is_grf()) {
    forms.insert(fmt::format("operand: {} {} {}", role, kArchitectureRegisters[operand.reg >> 4],
                             class_of(operand.type)));
    return;
  }
  forms.insert(fmt::format("operand: {}{} of {} bytes, {}{}", operand.indirect ? "indirect " : "",
                           role, hw::size_of(operand.type),
                           region_of(operand, is_destination, inst.exec_size),
                           inst.align16 && !inst.is_three_source() ? ", align16" : ""));
}

void add_modifiers(const Instruction& inst, Forms& forms) {
  const auto add_if = [&](bool is_present, std::string_view what) {
    if (is_present) forms.insert(fmt::format("modifier: {} {}", name_of(inst), what));
  };
  for (const Operand& source : std::span(inst.src).first(inst.source_count())) {
    add_if(source.negate, "negate");
    add_if(source.absolute, "absolute");
  }
  add_if(inst.saturate, hw::is_float(inst.dst.type) ? "saturate float" : "saturate integer");
  add_if(inst.condition != hw::Condition::None, "condition");
  add_if(inst.accumulator_write, "accumulator write");
  add_if(inst.branch_control, "branch control");
  add_if(inst.no_dependency_clear || inst.no_dependency_check, "dependency control");
  add_if(inst.thread_control != hw::ThreadControl::Normal, "thread control");
  add_if(inst.predicate == hw::Predicate::Normal, "predicate");
  if (inst.predicate > hw::Predicate::Normal)
    forms.insert(fmt::format("modifier: predicate {}", kPredicates[number(inst.predicate)]));
}

void add_instruction(const Instruction& inst, Forms& forms) {
  add_modifiers(inst, forms);
  if (inst.has(hw::kSend)) return;
  std::string types;
  unsigned widest = 0;
  const auto add = [&](const Operand& operand, bool is_destination) {
    add_operand(inst, operand, is_destination, forms);
    types += fmt::format(" {}", class_of(operand.type));
    widest = std::max(widest, hw::size_of(operand.type));
  };
  if (inst.has(hw::kDestination)) add(inst.dst, true);
  for (const Operand& source : std::span(inst.src).first(inst.source_count())) add(source, false);
  forms.insert(fmt::format("types: {}{}", name_of(inst), types));
  const std::string bytes = widest == 0 ? "" : fmt::format(" of {} bytes", widest);
  forms.insert(fmt::format("size: {} x{}{}", name_of(inst), inst.exec_size, bytes));
  if (inst.channel_offset % 8 != 0) forms.insert("modifier: a group of four channels" + bytes);
}

std::string_view memory_of(const hw::Message& message) {
  if (message.kind > MessageKind::OwordBlockWrite && message.kind < MessageKind::TypedRead)
    return "";
  if (message.kind > MessageKind::Sample) return "";
  if (message.surface == hw::kBindlessSurface) return " bindless";
  if (message.surface == hw::kSharedLocalMemory) return " shared";
  if (message.surface > hw::kBindlessSurface) return " stateless";
  return message.constant_cache ? " constant" : " surface";
}

/// What the descriptor says beside the kind and the memory.
std::string variant_of(const hw::Message& message) {
  using enum MessageKind;
  switch (message.kind) {
    case UntypedRead:
    case UntypedWrite:
    case A64UntypedRead:
    case A64UntypedWrite:
    case TypedRead:
    case TypedWrite: return fmt::format("channels {:#06b}", message.channels);
    case UntypedAtomic:
    case A64Atomic:
    case TypedAtomic:
      return fmt::format("operation {} of {} bytes", number(message.atomic), message.element_bytes);
    case A64ScatteredRead:
    case A64ScatteredWrite:
      return fmt::format("count {} of {} bytes", message.count, message.element_bytes);
    case ScratchRead:
    case ScratchWrite:
      return fmt::format("count {}{}", message.count, message.scratch_per_lane ? " by lane" : "");
    case Sample: return fmt::format("operation {}", number(message.sampler_op));
    case Fence: return message.returns ? "commit" : "no commit";
    default: return fmt::format("count {}", message.count);
  }
}

void add_message(const Instruction& inst, const hw::SendFields& fields, const hw::Traits& traits,
                 Forms& forms) {
  if (inst.send.indirect_descriptor) forms.emplace("modifier: send descriptor in a0");
  if (inst.send.indirect_extended) forms.emplace("modifier: send extended descriptor in a0");
  const std::optional<hw::Message> message = hw::parse_message(fields, traits);
  if (!message) {
    forms.insert(fmt::format("message: unknown, to shared function {}", number(fields.function)));
    return;
  }
  const std::string_view kind = hw::name_of(message->kind);
  const hw::MessageLayout layout = hw::layout_of(*message, traits);
  forms.insert(fmt::format("message: {}{}{}", kind, memory_of(*message),
                           layout.header != 0 ? " with a header" : ""));
  forms.insert(fmt::format("message: {}, {}", kind, variant_of(*message)));
  if (layout.address != 0)
    forms.insert(fmt::format("message: {}, SIMD{} on x{}", kind, message->simd, inst.exec_size));
}

/// The largest unit of a register on which a vector starts.
std::string_view alignment_of(const Operand& operand) {
  if (operand.indirect || operand.subreg == 0) return "";
  if (operand.subreg % 16 == 0) return "+half";
  return operand.subreg % 4 == 0 ? "+dword" : "+sub";
}

std::string whole_operand(const Instruction& inst, const Operand& operand, bool is_destination) {
  const std::string_view type = class_of(operand.type);
  if (operand.is_null()) return is_destination ? fmt::format("null:{}", type) : "null";
  if (operand.is_immediate()) return fmt::format("imm:{}", type);
  const std::string text =
      fmt::format("{}{}{}", operand.negate ? "-" : "", operand.absolute ? "abs:" : "",
                  operand.indirect ? "[]" : "");
  if (!operand.is_grf())
    return fmt::format("{}{}:{}", text, kArchitectureRegisters[operand.reg >> 4], type);
  std::string region = region_of(operand, is_destination, inst.exec_size);
  if (region == "scalar") return fmt::format("{}{}<0>", text, type);
  if (region.starts_with("stride"))
    region = fmt::format("<{}>", region.substr(region.find(' ') + 1));
  if (!region.starts_with('<')) region = "<rows>";
  return fmt::format("{}{}{}{}", text, type, region, alignment_of(operand));
}

std::string whole_message(const Instruction& inst, const hw::SendFields& send,
                          const hw::Traits& traits) {
  const std::optional<hw::Message> message = hw::parse_message(send, traits);
  if (!message) return fmt::format(" unknown {}", number(send.function));
  const hw::MessageLayout layout = hw::layout_of(*message, traits);
  return fmt::format(" {}{}, {}{}{}{}", hw::name_of(message->kind), memory_of(*message),
                     variant_of(*message), layout.header != 0 ? ", header" : "",
                     layout.address != 0 ? fmt::format(", SIMD{}", message->simd) : "",
                     inst.send.indirect_descriptor || inst.send.indirect_extended ? ", a0" : "");
}

std::string masking_of(const Instruction& inst) {
  std::string text = inst.no_mask ? "(W) " : "";
  if (inst.predicate != hw::Predicate::None)
    text += fmt::format("({}) ", kPredicates[number(inst.predicate)]);
  return text;
}

/// The upper half of 32 channels follows the same rules as the lower.
std::string_view channels_of(const Instruction& inst) {
  if (inst.channel_offset % 8 != 0) return " M4";
  return inst.channel_offset % 16 != 0 ? " M8" : "";
}

}  // namespace

void add_aspects(const Instruction& inst, const hw::SendFields& send, const hw::Traits& traits,
                 Forms& forms) {
  add_instruction(inst, forms);
  if (inst.has(hw::kSend)) add_message(inst, send, traits, forms);
}

std::string whole_form(const Instruction& inst, const hw::SendFields& send,
                       const hw::Traits& traits) {
  std::string text = fmt::format(
      "{}{}{}{}{}{} x{}{}", masking_of(inst), name_of(inst), inst.saturate ? ".sat" : "",
      inst.condition != hw::Condition::None ? ".cond" : "", inst.accumulator_write ? ".acc" : "",
      inst.align16 && !inst.is_three_source() ? ".align16" : "", inst.exec_size, channels_of(inst));
  if (inst.has(hw::kSend)) return text + whole_message(inst, send, traits);
  if (inst.has(hw::kDestination)) text += " " + whole_operand(inst, inst.dst, true);
  for (const Operand& source : std::span(inst.src).first(inst.source_count()))
    text += " " + whole_operand(inst, source, false);
  return text;
}

}  // namespace genvk
