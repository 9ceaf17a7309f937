#include "codegen/select/selector.h"

#include <fmt/format.h>

#include <bit>

#include "codegen/select/layout.h"
#include "codegen/select/select.h"
#include "gen_ir/op_info.h"

namespace genvk::codegen {

using ir::Op;

namespace {

/// Pushed constants cannot be spilled, and Ivy Bridge's threads each take a copy of the payload.
constexpr uint32_t kMostConstants = 24;
constexpr size_t kMostWordsBesideConstants = 128;

Type machine_type(ir::Type type, Reading reading) {
  const unsigned size = ir::size_in_bytes(type);
  if (reading != Reading::Float) return integer_type(size, reading == Reading::Signed);
  return size == 2 ? Type::HF : size == 8 ? Type::DF : Type::F;
}

/// The bits of cr0.0 that the shader needs. A thread starts with all of them clear: it rounds to
/// nearest even and flushes denormals. Halves and doubles keep theirs unless told otherwise,
/// where the GPU can, because programs expect it and it costs nothing.
uint32_t float_mode(const ir::Shader& shader, unsigned sizes_in_use, const hw::Traits& traits) {
  constexpr uint32_t kRoundTowardZero = 3 << 4;
  constexpr uint32_t kKeepDoubleDenormals = 1 << 6;
  constexpr uint32_t kKeepFloatDenormals = 1 << 7;
  constexpr uint32_t kKeepHalfDenormals = 1 << 10;
  const unsigned keep = shader.preserve_denormals | (sizes_in_use & ~4U & ~shader.flush_denormals);
  return (shader.round_toward_zero != 0 ? kRoundTowardZero : 0) |
         ((keep & 8) != 0 ? kKeepDoubleDenormals : 0) |
         ((keep & 4) != 0 ? kKeepFloatDenormals : 0) |
         ((keep & 2) != 0 && traits.half_denormals ? kKeepHalfDenormals : 0);
}

}  // namespace

Selector::Selector(const ir::Shader& shader, const hw::Traits& traits, uint32_t simd_width)
    : shader_(shader),
      function_(shader.function),
      traits_(traits),
      uniformity_(function_),
      active_(active_lanes(simd_width)),
      operands_(function_.value_bound()),
      block_of_(function_.value_bound()),
      vector_of_(function_.value_bound()),
      end_of_(function_.value_bound()) {
  program_.simd_width = simd_width;
}

Program Selector::run() {
  size_t count = 0;
  unsigned float_sizes = 0;
  for (const ir::Value value : function_) {
    const Op op = function_[value].op;
    ++count;
    if (op == Op::If || op == Op::Loop) {
      open_.push_back({value});
    } else if (op == Op::EndIf || op == Op::EndLoop) {
      end_of_[open_.back().begin.index] = value;
      open_.pop_back();
    } else if (is_float_arithmetic(op) || op == Op::FToF) {
      const unsigned size = ir::size_in_bytes(function_[function_.operand(value, 0)].type);
      if (op != Op::FToF || size == 8) float_sizes |= size;
    }
  }
  program_.instructions.reserve(count + count / 2 + 16);
  program_.values.reserve(count + count / 2 + 16);

  if (const uint32_t mode = float_mode(shader_, float_sizes, traits_); mode != 0) {
    build_.emit(Kind::SetFloatMode, kScalarLane, {}, literal(Type::UD, mode));
  }
  start_thread();
  for (const ir::Value value : function_) {
    build_.set_line(function_[value].line);
    block_of_[value.index] = block_;
    select(value);
  }
  build_.emit(Kind::EndOfThread, all_lanes(8), {}, header_);
  return std::move(program_);
}

/// Names what arrives with the thread, and makes what any block may need. What none needs dies.
void Selector::start_thread() {
  unsigned next_register = 0;
  const auto arrive = [&](unsigned registers) {
    const Operand bytes = build_.make_registers(registers, Definition::Arrives);
    program_.values[bytes.value].address = next_register * kRegisterBytes;
    next_register += registers;
    return bytes;
  };
  dispatch_header_ = arrive(1);
  const size_t pushed_words = shader_.interface.pushed_words.size();
  pushed_ = arrive(registers_for(4 * pushed_words));
  program_.constant_pool = arrive(0).value;
  program_.constant_capacity = pushed_words <= kMostWordsBesideConstants ? kMostConstants : 0;
  local_indices_ = arrive(registers_for(2 * active_.count)).as(Type::UW).with_stride(2);
  program_.local_indices = local_indices_.value;
  next_register = hw::kRegisterCount - 1;
  header_ = arrive(1);
  program_.header = header_.value;

  if (traits_.kernel_sets_shared_memory_index && shader_.interface.shared_bytes != 0) {
    build_.emit(Kind::SetSharedIndex, kScalarLane, {}, dispatch_header_.part(Type::UW, 1).lane(0))
        .writes = kSharedMemory;
  }

  lane_ids_ = local_indices_;
  if (shader_.interface.invocations() > active_.count) {
    lane_ids_ = build_.make(Type::UW, all_lanes(active_.count), Definition::Once, 2);
    build_.emit(Opcode::And, all_lanes(active_.count), lane_ids_, local_indices_,
                literal(Type::UW, active_.count - 1));
  }

  dword_offsets_ = build_.make(Type::UW, all_lanes(16), Definition::Pieces, 2);
  build_.emit(Opcode::Shl, all_lanes(active_.count == 8 ? 8 : 16), dword_offsets_, lane_ids_,
              literal(Type::UW, 2));
  if (active_.count == 8) {
    build_.emit(Opcode::Add, all_lanes(8), dword_offsets_.from_lane(8), dword_offsets_,
                literal(Type::UW, 32));
  }

  barrier_id_ = build_.make_registers(1, Definition::Once);
  build_.emit(Opcode::And, all_lanes(8), barrier_id_, dispatch_header_.lane(2),
              literal(Type::UD, traits_.barrier_id_mask));
  barriers_passed_ = build_.make(Type::UD, kScalarLane, Definition::Phi);
  build_.move(kScalarLane, barriers_passed_, literal(Type::UD, 0));

  if (shader_.scratch_bytes == 0) return;
  // A stateless message adds the base in dword 5 of its header, and checks the size in dword 3.
  scratch_header_ = build_.make_registers(1, Definition::Pieces);
  build_.move(all_lanes(8), scratch_header_, literal(Type::UD, 0));
  for (const auto& [dword, mask] : {std::pair{3, 0xfU}, {5, 0xfffffc00U}}) {
    build_.emit(Opcode::And, kScalarLane, scratch_header_.lane(dword), header_.lane(dword),
                literal(Type::UD, mask));
  }
  scratch_lanes_ =
      build_.compute(Opcode::Add, active_, Type::UD, lane_ids_, {Operand::Kind::SpillDwords});
}

Lanes Selector::lanes_of(ir::Value value) const {
  return uniformity_.is_uniform(value) ? kScalarLane : active_;
}

Operand Selector::read(ir::Value value, Reading reading) {
  const ir::Instruction& inst = function_[value];
  const Type type = machine_type(inst.type, reading);
  if (inst.op == Op::Undef) return literal(type, 0);
  if (inst.op != Op::Constant) return operands_[value.index].as(type);
  // In a register, true is all ones, as `cmp` writes it.
  return literal(type, inst.type == ir::Type::Bool ? 0 - inst.immediate : inst.immediate);
}

Operand Selector::source(ir::Value user, unsigned index, Reading reading) {
  return read(function_.operand(user, index), reading);
}

Operand Selector::define(ir::Value value, Reading reading, Definition definition) {
  Type type = machine_type(function_[value].type, reading);
  // The ALU computes bytes as words, and could write them only two bytes apart.
  if (hw::size_of(type) == 1) type = integer_type(2, hw::is_signed(type));
  const bool packed = is_packed_half(function_, value);
  return operands_[value.index] = build_.make(type, lanes_of(value), definition, packed ? 2 : 0);
}

void Selector::define_elements(ir::Value value, const Elements& elements) {
  vector_of_[value.index] = vectors_.size();
  vectors_.push_back(elements);
  for (unsigned i = 0; i < function_[value].components; ++i) {
    // A uniform element fills a register of the reply. One that lives long is worth packing.
    const Operand& element = elements[i];
    if (element.stride == 0) {
      vectors_.back()[i] = build_.compute(Opcode::Mov, kScalarLane, element.type, element);
    }
  }
  Operand first = vectors_.back()[0];
  if (first.stride != 0 && is_packed_half(function_, value)) {
    build_.move(active_, define(value), first.as(Type::UW));
  } else {
    define_as(value, first);
  }
}

void Selector::select(ir::Value value) {
  switch (function_[value].op) {
    case Op::If:
    case Op::Else:
    case Op::EndIf:
    case Op::Loop:
    case Op::BreakIf:
    case Op::EndLoop:
    case Op::Phi: return select_marker(value);
    case Op::Extract:
      return define_as(
          value,
          vectors_[vector_of_[function_.operand(value, 0).index]][function_[value].immediate]);
    case Op::LoadBuffer:
    case Op::LoadShared:
    case Op::LoadGlobal:
    case Op::LoadScratch: return select_load(value);
    case Op::StoreBuffer:
    case Op::StoreShared:
    case Op::StoreGlobal:
    case Op::StoreScratch: return select_store(value);
    case Op::AtomicBuffer:
    case Op::AtomicShared:
    case Op::AtomicGlobal: return select_atomic(value);
    case Op::LoadImage:
    case Op::StoreImage:
    case Op::AtomicImage: return select_typed_access(value);
    case Op::Sample: return select_sample(value);
    case Op::ControlBarrier: return select_barrier(value);
    case Op::MemoryBarrier: return select_fence(value);
    case Op::Pushed:
    case Op::PushedIndirect:
    case Op::WorkgroupId:
    case Op::SubgroupId:
    case Op::ThreadSlot:
    case Op::LocalIndex:
    case Op::LaneId: return select_builtin(value);
    case Op::Ballot: return select_ballot(value);
    case Op::Shuffle: return select_shuffle(value);
    case Op::Reduce:
    case Op::InclusiveScan:
    case Op::ExclusiveScan: return select_reduction(value);
    case Op::Keep:
      for (const ir::Value kept : function_.operands(value)) {
        build_.emit(Kind::Keep, lanes_of(kept), {}, read(kept));
      }
      return;
    default: return select_arithmetic(value);
  }
}

void Selector::select_builtin(ir::Value value) {
  constexpr std::array<unsigned, 3> kWorkgroupIdDwords{1, 6, 7};
  const ir::Instruction& inst = function_[value];
  switch (inst.op) {
    case Op::Pushed: return define_as(value, pushed_.plus_bytes(inst.immediate).lane(0));
    case Op::WorkgroupId:
      return define_as(value, dispatch_header_.lane(kWorkgroupIdDwords[inst.immediate]));
    case Op::SubgroupId:
      build_.emit(Opcode::Shr, kScalarLane, define(value), local_indices_.lane(0),
                  literal(Type::UD, std::countr_zero(active_.count)));
      return;
    case Op::LocalIndex: build_.move(active_, define(value), local_indices_); return;
    case Op::ThreadSlot:  // The header's FFTID. Where it has under ten bits, the rest are zero.
      build_.emit(Opcode::And, kScalarLane, define(value), header_.lane(5),
                  literal(Type::UD, 0x3ff));
      return;
    case Op::LaneId: build_.move(active_, define(value), lane_ids_); return;
    default: break;
  }
  // Every lane's address must lie in the register file, whatever the index and even if inactive.
  const unsigned bytes = 4 * shader_.interface.pushed_words.size();
  const Lanes lanes = lanes_of(value);
  const Operand offset = build_.make(Type::UD, all_lanes(lanes.count));
  apply(Op::UMin, all_lanes(lanes.count), offset, source(value, 0), literal(Type::UD, bytes - 4));
  const Operand aligned =
      build_.compute(Opcode::And, all_lanes(lanes.count), Type::UD, offset, literal(Type::UD, ~3U));
  build_.emit(Kind::Indirect, lanes, define(value), pushed_.with_extent(bytes), aligned);
}

void Selector::refuse(ir::Value value) const {
  throw ir::CompileError(fmt::format("this GPU has no instruction for `{}` on {} bits",
                                     ir::info(function_[value].op).name,
                                     8 * ir::size_in_bytes(function_[value].type)));
}

Program select_instructions(const ir::Shader& shader, const hw::Traits& traits,
                            uint32_t simd_width) {
  return Selector(shader, traits, simd_width).run();
}

}  // namespace genvk::codegen
