#include <utility>

#include "codegen/jumps.h"
#include "codegen/operand_rules.h"
#include "codegen/passes.h"
#include "codegen/unread_flags.h"
#include "hardware/isa/errata.h"
#include "hardware/isa/messages.h"
#include "hardware/isa/rules.h"

namespace genvk::codegen {

namespace {

constexpr hw::Operand address_register(Type type, hw::Region region) {
  return hw::arf(hw::Arf::Address, 0, 0, type, region);
}

/// Ivy Bridge counts a double as two channels and two elements. A dword beside it is read from
/// the first channel of each pair, and written to both.
void count_in_pairs(hw::Instruction& inst) {
  const uint8_t lanes = inst.exec_size;
  inst.exec_size *= 2;
  if (inst.dst.type != Type::DF) inst.dst.region = hw::stride(1);
  if (inst.is_three_source()) return;
  for (hw::Operand& source : inst.src) {
    if (!source.is_grf()) continue;
    // A region of one row must show the step to a next one.
    const uint8_t step = lanes == 1 ? source.type == Type::DF : source.region.element(1);
    source.region = source.type == Type::DF ? hw::Region{static_cast<uint8_t>(2 * step), 2, 1}
                    : step == 0             ? hw::kScalar
                                            : hw::Region{step, 2, 0};
  }
}

class Emitter {
 public:
  Emitter(const Program& program, const hw::Traits& traits) : program_(program), traits_(traits) {}

  MachineCode run() {
    const std::vector<Instruction>& instructions = program_.instructions;
    code_.instructions.reserve(instructions.size() * (program_.simd_width == 32 ? 2 : 1) + 16);
    if (program_.values[program_.header].address != 0) {
      add(Opcode::Mov, all_lanes(8), destination(region(program_.header, Type::UD, 4)),
          hw::grf(0, 0, Type::UD, hw::source_region(Type::UD, 1, 8, 0)));
    }
    for (uint32_t i = 0; i < instructions.size(); ++i) {
      const Instruction& inst = instructions[i];
      if (inst.is_marker()) {
        emit_marker(inst);
      } else {
        emit_operation(inst);
      }
      code_.origins.resize(code_.instructions.size(), i);
    }
    return std::move(code_);
  }

 private:
  hw::Instruction& add(Opcode opcode, Lanes lanes) {
    hw::Instruction& out = code_.instructions.emplace_back();
    out.opcode = opcode;
    out.exec_size = lanes.count;
    out.channel_offset = lanes.first;
    out.no_mask = lanes.no_mask;
    return out;
  }

  void add(Opcode opcode, Lanes lanes, const hw::Operand& dst, const hw::Operand& a,
           const hw::Operand& b = {}) {
    hw::Instruction& out = add(opcode, lanes);
    out.dst = dst;
    out.src[0] = a;
    out.src[1] = b;
  }

  unsigned address(const Operand& operand) const {
    return program_.value_of(operand).address + operand.offset;
  }

  hw::Operand locate(const Operand& operand, hw::Region region) const {
    const unsigned at = address(operand);
    if (program_.value_of(operand).is_flag)
      return hw::arf(hw::Arf::Flag, at / 2, at % 2 * 2, operand.type, region);
    return hw::grf(at / kRegisterBytes, at % kRegisterBytes, operand.type, region);
  }

  hw::Operand source(const Operand& operand, unsigned lanes) const {
    switch (operand.kind) {
      case Operand::Kind::None: return {};
      case Operand::Kind::Immediate: return hw::immediate(operand.type, operand.bits);
      case Operand::Kind::SpillDwords: return hw::immediate(Type::UD, program_.spill_bytes / 4);
      default: break;
    }
    hw::Operand out = locate(operand, hw::kScalar);
    if (operand.stride != 0 && lanes > 1) {
      out.region =
          hw::source_region(operand.type, operand.stride / operand.size(), lanes, out.subreg);
    }
    out.negate = operand.negate;
    out.absolute = operand.absolute;
    return out;
  }

  hw::Operand destination(const Operand& operand) const {
    if (!operand) return hw::null_destination(operand.type);
    return locate(operand, hw::stride(std::max(1U, operand.stride / operand.size())));
  }

  void set_flag(hw::Instruction& out, const Instruction& inst) const {
    out.flag = program_.values[inst.flag].address;
    out.predicate = inst.predicated ? hw::Predicate::Normal : hw::Predicate::None;
    out.invert_predicate = inst.invert_predicate;
  }

  void emit_operation(const Instruction& inst) {
    switch (inst.kind) {
      case Kind::Alu: return emit_alu(inst);
      case Kind::Send: return emit_send(inst);
      case Kind::Indirect: return emit_indirect(inst);
      case Kind::MultiplyHigh: return emit_multiply_high(inst);
      case Kind::SetFloatMode: return emit_float_mode(inst);
      case Kind::SetSharedIndex:
        return add(Opcode::Mov, kScalarLane, hw::arf(hw::Arf::State, 0, 4, Type::UW, hw::stride(1)),
                   source(inst.src[0], 1));
      case Kind::Wait: return emit_wait(inst);
      case Kind::EndOfThread: return emit_end_of_thread(inst);
      default: return;
    }
  }

  /// The instruction for `count` of the lanes of `inst`, from `lane` on.
  hw::Instruction& add_piece(const Instruction& inst, unsigned lane, unsigned count) {
    Lanes lanes = inst.lanes;
    lanes.count = count;
    // Channels matter only for the mask and the flags.
    if (!lanes.no_mask || inst.flag != 0) lanes.first += lane;
    hw::Instruction& out = add(inst.opcode, lanes);
    set_flag(out, inst);
    out.condition = inst.condition;
    out.math = inst.math;
    out.saturate = inst.saturate;
    out.dst = destination(inst.dst.from_lane(lane));
    // Even one lane, or none, must show the stride of the type that the ALU computes in.
    if ((count == 1 || !inst.dst) && !inst.is_raw_copy()) {
      out.dst.region = hw::stride(std::max(1U, execution_bytes(inst) / inst.dst.size()));
    } else if (count == 1) {
      out.dst.region = hw::stride(1);
    }
    for (unsigned i = 0; i < inst.src.size() && inst.src[i]; ++i) {
      out.src[i] = source(inst.src[i].from_lane(lane), count);
      if (inst.is_three_source() && inst.src[i].stride != 0) out.src[i].region = hw::kAlign16Packed;
    }
    out.align16 = inst.is_three_source();
    if (traits_.restricted_compare && inst.is(Opcode::Cmp) && !inst.dst) {
      out.thread_control = hw::ThreadControl::Switch;
      if (traits_.compare_releases_flag_early && count == 16 && execution_bytes(inst) <= 4) {
        out.dst = hw::null_destination(Type::D);
      }
    }
    return out;
  }

  /// Packed words in the second source would split the newest piece of `inst`, so this makes them
  /// the first where the operation allows.
  void put_words_first(const Instruction& inst, unsigned lane, unsigned count) {
    Instruction swapped = inst;
    if (commute(swapped) && accepts_source(swapped, 0, traits_) &&
        accepts_source(swapped, 1, traits_)) {
      code_.instructions.pop_back();
      add_piece(swapped, lane, count);
    }
  }

  void emit_as_dwords(const Instruction& inst) {
    for (const unsigned n : {0U, 1U}) {
      Instruction half = inst;
      half.dst = inst.dst.part(Type::UD, n);
      for (Operand& source : half.src) {
        if (source) source = source.part(Type::UD, n);
      }
      emit_alu(half);
    }
  }

  void emit_alu(const Instruction& inst) {
    if (runs_as_dwords(inst, traits_)) return emit_as_dwords(inst);
    // No destination can step further than four elements, or skip doubles that count as pairs. A
    // qword region needs whole rows.
    const bool too_sparse =
        inst.dst.stride > 4 * inst.dst.size() ||
        (inst.dst.type == Type::DF && inst.dst.stride > 8 && traits_.doubles_count_as_pairs) ||
        (inst.dst.stride >= kRegisterBytes && needs_qword_regions(inst, traits_));
    unsigned count = too_sparse ? 1 : std::min<unsigned>(inst.lanes.count, 16);
    for (unsigned lane = 0; lane < inst.lanes.count; lane += count) {
      if (hw::needs_low_lanes(add_piece(inst, lane, count), traits_)) {
        put_words_first(inst, lane, count);
      }
      const hw::Instruction& piece = code_.instructions.back();
      if (const unsigned most = count == 1 ? 1 : hw::max_exec_size(piece, traits_); most < count) {
        code_.instructions.pop_back();
        add_piece(inst, lane, count = most);
      }
      if (traits_.doubles_count_as_pairs && (inst.dst.size() == 8 || execution_bytes(inst) == 8)) {
        count_in_pairs(code_.instructions.back());
      }
    }
  }

  void set_address_dword(unsigned dword, const Operand& bits, uint32_t fixed_bits) {
    add(Opcode::Or, kScalarLane, hw::arf(hw::Arf::Address, 0, 4 * dword, Type::UD, hw::stride(1)),
        source(bits, 1), hw::immediate(Type::UD, fixed_bits));
  }

  void emit_send(const Instruction& inst) {
    hw::SendFields fields = inst.send;
    const bool is_pair = inst.src[2].extent != 0;
    if (inst.src[2] && (is_pair || !fields.indirect_extended)) {
      set_address_dword(0, inst.src[2], std::exchange(fields.descriptor, 0));
      fields.indirect_descriptor = true;
    }
    if (fields.indirect_extended) {
      // The shared function finds its own number in the extended descriptor, so a0 must repeat it.
      fields.extended_subreg = 1;
      set_address_dword(fields.extended_subreg, inst.src[2].plus_bytes(is_pair ? 4 : 0),
                        std::exchange(fields.extended, 0) | static_cast<uint32_t>(fields.function));
    }
    const bool is_split = inst.src[1] || fields.indirect_extended;
    hw::Instruction& out = add(is_split ? Opcode::Sends : Opcode::Send, inst.lanes);
    set_flag(out, inst);
    out.send = fields;
    out.dst =
        inst.dst ? locate(inst.dst.as(Type::UD), hw::stride(1)) : hw::null_destination(Type::UD);
    for (unsigned i = 0; i < 2 && inst.src[i]; ++i)
      out.src[i] = locate(inst.src[i].as(Type::UD), hw::kScalar);
  }

  /// The addresses are set for all lanes, since the hardware may use those of inactive ones.
  void emit_indirect(const Instruction& inst) {
    const Operand offsets = inst.src[1].as(Type::UW);
    const unsigned most = traits_.address_subregisters / (inst.dst.stride > 4 ? 2 : 1);
    Lanes lanes = inst.lanes;
    lanes.count = std::min<unsigned>(lanes.count, most);
    for (; lanes.first < inst.lanes.count; lanes.first += lanes.count) {
      add(Opcode::Add, all_lanes(lanes.count), address_register(Type::UW, hw::stride(1)),
          source(offsets.from_lane(lanes.first), lanes.count),
          hw::immediate(Type::UW, address(inst.src[0])));
      const hw::Region region =
          lanes.count == 1 ? hw::kScalar : hw::Region{hw::Region::kAddressPerRow, 1, 0};
      hw::Operand from = hw::grf(0, 0, inst.src[0].type, region);
      from.indirect = true;
      add(Opcode::Mov, lanes, destination(inst.dst.from_lane(lanes.first)), from);
    }
  }

  /// `mul` leaves the product with the low word in the accumulator, and `mach` completes it.
  void emit_multiply_high(const Instruction& inst) {
    const Lanes lanes = all_lanes(std::min<unsigned>(inst.lanes.count, 8));
    for (unsigned lane = 0; lane < inst.lanes.count; lane += lanes.count) {
      const hw::Operand a = source(inst.src[0].from_lane(lane), lanes.count);
      const Operand b = inst.src[1].from_lane(lane);
      add(Opcode::Mul, lanes, hw::arf(hw::Arf::Accumulator, 0, 0, inst.dst.type, hw::stride(1)), a,
          source(traits_.multiply_reads_low_word ? b : b.as(Type::UW), lanes.count));
      add(Opcode::Mach, lanes, destination(inst.dst.from_lane(lane)), a, source(b, lanes.count));
      code_.instructions.back().accumulator_write = true;
    }
  }

  /// The pipeline does not track cr0, so the write must end with a thread switch.
  void emit_float_mode(const Instruction& inst) {
    add(Opcode::Or, kScalarLane, hw::arf(hw::Arf::Control, 0, 0, Type::UD, hw::stride(1)),
        hw::arf(hw::Arf::Control, 0, 0, Type::UD, hw::kScalar), source(inst.src[0], 1));
    code_.instructions.back().thread_control = hw::ThreadControl::Switch;
  }

  void emit_wait(const Instruction& inst) {
    if (inst.src[0])
      return add(Opcode::Mov, kScalarLane, hw::null_destination(Type::UD), source(inst.src[0], 1));
    add(Opcode::Wait, kScalarLane, hw::arf(hw::Arf::Notification, 0, 0, Type::UD, hw::stride(1)),
        hw::arf(hw::Arf::Notification, 0, 0, Type::UD, hw::kScalar));
  }

  /// Moves f0 and f1 to null, if a write of theirs may not have been read yet.
  void read_unread_flags() {
    const hw::FlagSet unread = unread_flags_at_end(code_.instructions);
    for (const unsigned flag : {0U, 1U}) {
      if ((unread >> 2 * flag & 3) == 0) continue;
      add(Opcode::Mov, kScalarLane, hw::null_destination(Type::UD),
          hw::arf(hw::Arf::Flag, flag, 0, Type::UD, hw::kScalar));
    }
  }

  void emit_end_of_thread(const Instruction& inst) {
    if (traits_.unread_flag_hangs_thread_end) read_unread_flags();
    add(Opcode::Send, all_lanes(8), hw::null_destination(Type::UD),
        locate(inst.src[0], hw::kScalar));
    code_.instructions.back().send = hw::describe({.kind = hw::MessageKind::EndOfThread}, traits_);
  }

  void emit_marker(const Instruction& marker) {
    const Instruction* next = &marker + 1;
    if (marker.kind == Kind::Loop) return jumps_.begin_loop();
    // An empty arm needs no `else`, and a last `break` becomes the predicate of the `while`.
    if (marker.kind == Kind::Else && next->kind == Kind::EndIf) return;
    if (marker.kind == Kind::Break && marker.predicated && next->kind == Kind::EndLoop) return;
    // An `else` may overshoot its target by one instruction, so it aims at a `nop`.
    if (marker.kind == Kind::EndIf && jumps_.needs_join()) code_.instructions.emplace_back();

    constexpr std::array kOpcodes{Opcode::If,  Opcode::Else,  Opcode::Endif,
                                  Opcode::Nop, Opcode::Break, Opcode::While};
    hw::Instruction& out = add(
        kOpcodes[static_cast<size_t>(marker.kind) - static_cast<size_t>(Kind::If)], marker.lanes);
    set_flag(out, marker);
    out.branch_control = marker.kind == Kind::Else && traits_.else_may_skip_endif;
    if (const Instruction* last = &marker - 1;
        marker.kind == Kind::EndLoop && last->kind == Kind::Break && last->predicated) {
      set_flag(out, *last);
      out.invert_predicate = !last->invert_predicate;
    }
    jumps_.link_newest();
  }

  const Program& program_;
  const hw::Traits& traits_;
  MachineCode code_;
  JumpLinker jumps_{code_.instructions};
};

}  // namespace

MachineCode emit(const Program& program, const hw::Traits& traits) {
  return Emitter(program, traits).run();
}

}  // namespace genvk::codegen
