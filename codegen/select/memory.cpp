// Selection of loads, stores and atomics. Stores and atomics always obey the execution mask.
#include <algorithm>
#include <bit>

#include "codegen/select/selector.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/op_info.h"

namespace genvk::codegen {

using hw::MessageKind;
using ir::Op;

namespace {

/// Picks the message that moves `count` elements of `size` bytes for each lane.
void choose_transfer(hw::Message& message, const ir::Instruction& inst, unsigned size,
                     unsigned count) {
  using enum MessageKind;
  const bool store = ir::has(inst.op, ir::kStore);
  const bool a64 = ir::is_global_access(inst.op);
  if (inst.op == Op::LoadScratch || inst.op == Op::StoreScratch) {
    message.kind = store ? DwordScatteredWrite : DwordScatteredRead;
  } else if (size == 4 && !ir::is_unaligned_load(inst)) {
    message.kind = store ? UntypedWrite : UntypedRead;
    if (a64) message.kind = store ? A64UntypedWrite : A64UntypedRead;
    message.channels = (1 << count) - 1;
  } else {
    message.kind = store ? ByteScatteredWrite : ByteScatteredRead;
    if (a64) message.kind = store ? A64ScatteredWrite : A64ScatteredRead;
    if (a64) message.element_bytes = 1;
    message.count = size;
  }
}

}  // namespace

hw::AtomicOp hardware_atomic(ir::AtomicOp op) {
  switch (op) {
    case ir::AtomicOp::Add: return hw::AtomicOp::Add;
    case ir::AtomicOp::Sub: return hw::AtomicOp::Subtract;
    case ir::AtomicOp::Increment: return hw::AtomicOp::Increment;
    case ir::AtomicOp::Decrement: return hw::AtomicOp::Decrement;
    case ir::AtomicOp::SMin: return hw::AtomicOp::SignedMin;
    case ir::AtomicOp::SMax: return hw::AtomicOp::SignedMax;
    case ir::AtomicOp::UMin: return hw::AtomicOp::UnsignedMin;
    case ir::AtomicOp::UMax: return hw::AtomicOp::UnsignedMax;
    case ir::AtomicOp::And: return hw::AtomicOp::And;
    case ir::AtomicOp::Or: return hw::AtomicOp::Or;
    case ir::AtomicOp::Xor: return hw::AtomicOp::Xor;
    case ir::AtomicOp::Exchange: return hw::AtomicOp::Exchange;
    case ir::AtomicOp::CompareExchange: return hw::AtomicOp::CompareExchange;
    case ir::AtomicOp::FMin: return hw::AtomicOp::FloatMin;
    case ir::AtomicOp::FMax: return hw::AtomicOp::FloatMax;
    default: throw ir::CompileError("no GPU has an atomic float addition: it must be lowered");
  }
}

void Selector::set_surface(ir::Value access, MessageRequest& request) {
  constexpr unsigned kHandleShift = 12;
  const Operand index = source(access, 0);
  if ((function_[access].flags & ir::kBindless) != 0) {
    // Mesa sends only typed and sampler messages this way. Intel's compiler does it for any message
    // that names a surface (isBindlessSurface, where vISA's IR_Builder makes a send).
    request.surface = literal(Type::UD, hw::kBindlessSurface);
    request.handle = index.is_immediate() ? literal(Type::UD, index.bits << kHandleShift)
                                          : build_.compute(Opcode::Shl, kScalarLane, Type::UD,
                                                           index, literal(Type::UD, kHandleShift));
  } else if (index.is_immediate()) {
    request.surface = index;
  } else {
    // An index out of range must not overflow into the other fields of the message's descriptor.
    request.surface = build_.make(Type::UD, kScalarLane);
    emit_simple(Op::UMin, kScalarLane, request.surface, index,
                literal(Type::UD, shader_.interface.binding_table.size() - 1));
  }
}

void Selector::set_operands(ir::Value access, MessageRequest& request, AccessOperands& storage) {
  request.reads = kGlobalMemory;
  switch (function_[access].op) {
    case Op::LoadShared:
    case Op::StoreShared:
    case Op::AtomicShared:
      request.surface = literal(Type::UD, hw::kSharedLocalMemory);
      request.reads = kSharedMemory;
      break;
    case Op::LoadGlobal:
    case Op::StoreGlobal:
    case Op::AtomicGlobal:
      request.surface = literal(Type::UD, hw::kStatelessNonCoherent);
      if (!traits_.simd16_a64_messages) request.max_lanes = 8;
      break;
    case Op::LoadScratch:
    case Op::StoreScratch:
      request.surface =
          literal(Type::UD, traits_.a64_messages ? hw::kStatelessNonCoherent : hw::kStateless);
      request.header = scratch_header_;
      request.reads = kScratchMemory;
      break;
    default: set_surface(access, request); break;
  }
  const uint8_t flags = function_[access].flags;
  if ((flags & ir::kInput) == ir::kInput) request.reads = kInputMemory;
  if ((flags & ir::kReadOnly) != 0) request.reads = 0;  // No store can affect it.
  const auto operands =
      function_.operands(access).subspan(ir::address_operand(function_.op(access)));
  for (size_t i = 0; i < operands.size(); ++i) storage.at(i) = read(operands[i]);
  if (request.reads == kScratchMemory) storage[0] = scratch_address(storage[0]);
  request.addresses = std::span(storage).first(1);
  request.data = std::span(storage).subspan(1, operands.size() - 1);
}

/// The lanes' dwords are interleaved, so that lanes at the same offset share a cache line. The
/// offset is clamped, because one out of range would address the memory of another thread.
Operand Selector::scratch_address(Operand offset) {
  const Lanes lanes = offset.stride == 0 ? kScalarLane : active_;
  const Operand shift = literal(Type::UD, std::countr_zero(active_.count) - 2);
  const uint64_t last = shader_.scratch_bytes - 4;
  if (offset.is_immediate()) {
    offset = literal(Type::UD, std::min(offset.bits, last) << shift.bits);
  } else {
    const Operand bounded = build_.make(Type::UD, lanes);
    emit_simple(Op::UMin, lanes, bounded, offset, literal(Type::UD, last));
    offset = build_.compute(Opcode::Shl, lanes, Type::UD, bounded, shift);
  }
  return build_.compute(Opcode::Add, active_, Type::UD, private_offsets_, offset);
}

void Selector::select_load(ir::Value value) {
  const ir::Instruction& inst = function_[value];
  const unsigned size = ir::size_in_bytes(inst.type);
  if (size == 8) throw_unsupported(value);
  if (select_constant_block_load(value) || select_gathered_load(value)) return;
  MessageRequest request{.lanes = lanes_of(value), .results = inst.components};
  AccessOperands operands;
  set_operands(value, request, operands);
  choose_transfer(request.message, inst, size, inst.components);
  // A volatile load counts as a write, so that no pass removes or reorders it.
  if ((inst.flags & ir::kVolatile) != 0) request.writes = request.reads;
  // No other driver sends an A64 untyped read on one lane, so eight read a uniform address.
  const bool is_uniform = request.lanes.count == 1;
  if (is_uniform && request.message.kind == MessageKind::A64UntypedRead)
    request.lanes = all_lanes(8);
  Elements elements = send(request);
  for (Operand& element : elements) {
    if (is_uniform) element = element.lane(0);
  }
  define_elements(value, elements);
}

void Selector::select_store(ir::Value value) {
  MessageRequest request{.lanes = active_};
  AccessOperands operands;
  set_operands(value, request, operands);
  const unsigned size = ir::size_in_bytes(function_.type(function_.operands(value).back()));
  if (size == 8) throw_unsupported(value);
  request.writes = request.reads;
  choose_transfer(request.message, function_[value], size, request.data.size());
  send(request);
}

void Selector::select_atomic(ir::Value value) {
  const ir::Instruction& inst = function_[value];
  const unsigned size = ir::size_in_bytes(inst.type);
  if (size != 4 && (size != 8 || !ir::is_global_access(inst.op))) throw_unsupported(value);
  MessageRequest request{.lanes = active_,
                         .results = function_.has_uses(value) ? 1U : 0U,
                         .result_type = integer_type(size)};
  AccessOperands operands;
  set_operands(value, request, operands);
  request.writes = request.reads;
  request.message = {.kind = MessageKind::UntypedAtomic,
                     .element_bytes = static_cast<uint8_t>(size),
                     .atomic = hardware_atomic(static_cast<ir::AtomicOp>(inst.immediate)),
                     .returns = request.results != 0};
  if (request.message.atomic == hw::AtomicOp::Add && operands[1] == literal(operands[1].type, 1)) {
    request.message.atomic = hw::AtomicOp::Increment;
    request.data = {};
  }
  if (ir::is_global_access(inst.op)) {
    request.message.kind = MessageKind::A64Atomic;
    request.max_lanes = 8;
  }
  define_as(value, send(request)[0]);
}

}  // namespace genvk::codegen
