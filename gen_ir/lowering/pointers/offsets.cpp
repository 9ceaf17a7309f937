// Repeats the arithmetic of each traced pointer on its 32-bit offset, with the region's own address
// left out. Where several buffers meet, a second phi or select chooses the descriptor.
//
//   %p = address [0]                                 offset 0
//   %q = pointer_add.b64 %p, (sign_extend %i) * 4    offset %i * 4
//   %r = select.b64 %c, %q, %other                   offset select %c, ...; descriptor select %c,
//   ...
//
// The pointers themselves stay, and are dead code unless the kernel looks at their values. No
// region reaches 2 GiB, so an offset that is right modulo 2^32 is right.

#include "gen_ir/lowering/pointers/offsets.h"

#include <utility>

#include "abi/opencl_kernel.h"

namespace genvk::ir {

namespace {

/// How deep an index's expression is redone in 32 bits. It bounds the recursion.
constexpr uint32_t kMaxNarrowedDepth = 12;

}  // namespace

PointerSplitter::PointerSplitter(Shader& shader, const Provenance& provenance,
                                 std::span<const uint32_t> starts)
    : shader_(shader),
      function_(shader.function),
      provenance_(provenance),
      starts_(starts),
      parts_(function_),
      low_dwords_(function_),
      descriptors_(provenance.region_count()) {}

void PointerSplitter::split(std::vector<Value> pointers) {
  while (!pointers.empty()) {
    const Value pointer = pointers.back();
    pointers.pop_back();
    if (function_.is_literal(pointer) || !provenance_.source_of(pointer).is_traced()) continue;
    if (std::exchange(parts_[pointer].is_needed, true)) continue;
    const auto operands = function_.operands(pointer);
    for (uint32_t i = 0; i < operands.size(); ++i) {
      if (passes_pointer(function_.op(pointer), i)) pointers.push_back(operands[i]);
    }
  }
  std::vector<Value> phis;
  for (const Value value : function_) {
    if (!parts_.get(value).is_needed) continue;
    split_one(value);
    if (function_.op(value) == Op::Phi) phis.push_back(value);
  }
  for (const Value phi : phis) {
    const Parts parts = parts_.get(phi);
    for (uint32_t i = 0; i < function_.operands(phi).size(); ++i) {
      const Value incoming = function_.operand(phi, i);
      function_.set_operand(parts.offset, i, offset_of(incoming));
      if (parts.descriptor) function_.set_operand(parts.descriptor, i, descriptor_of(incoming));
    }
  }
}

/// A phi's parts get their operands later, since those of a back edge do not exist yet.
void PointerSplitter::split_one(Value pointer) {
  const Source source = provenance_.source_of(pointer);
  const bool chooses_descriptor = source.state == Source::State::Several &&
                                  provenance_.memory_of(source.region) != Memory::Private;
  const std::vector<Value> operands(function_.operands(pointer).begin(),
                                    function_.operands(pointer).end());
  Builder b(function_);
  b.stand_in_for(pointer);
  Parts parts;
  switch (function_.op(pointer)) {
    case Op::Address: parts.offset = b.u32(starts_[source.region]); break;
    case Op::PointerAdd:
      parts.offset = b(Op::IAdd, offset_of(operands[0]), low_dword(b, operands[1], 0));
      if (chooses_descriptor) parts.descriptor = descriptor_of(operands[0]);
      break;
    case Op::Select:
      parts.offset = b(Op::Select, operands[0], offset_of(operands[1]), offset_of(operands[2]));
      if (!chooses_descriptor) break;
      parts.descriptor =
          b(Op::Select, operands[0], descriptor_of(operands[1]), descriptor_of(operands[2]));
      break;
    default: {
      const std::vector<Value> none(operands.size());
      const Instruction phi{.op = Op::Phi, .type = Type::B32};
      parts.offset = function_.insert(pointer, phi, none);
      if (chooses_descriptor) parts.descriptor = function_.insert(pointer, phi, none);
    }
  }
  parts_[pointer] = parts;
}

Value PointerSplitter::offset_of(Value pointer) {
  const Source source = provenance_.source_of(pointer);
  if (!source.is_traced()) return function_.undef(Type::B32);
  const auto address = function_.as_constant(pointer);
  if (!address) return parts_.get(pointer).offset;
  const bool is_local = provenance_.memory_of(source.region) == Memory::Local;
  return function_.constant(
      Type::B32, *address - (is_local ? abi::address::kLocalMemory : abi::address::kConstantData));
}

Value PointerSplitter::descriptor_of(Value pointer) {
  const Source source = provenance_.source_of(pointer);
  if (!source.is_traced()) return function_.undef(Type::B32);
  return source.state == Source::State::One ? region_descriptor(source.region)
                                            : parts_.get(pointer).descriptor;
}

Value PointerSplitter::region_descriptor(uint32_t region) {
  if (descriptors_[region]) return descriptors_[region];
  const Resource resource =
      region == provenance_.constant_data()
          ? Resource{abi::ResourceKind::ConstantData}
          : Resource{abi::ResourceKind::StorageBuffer, abi::opencl_set::kBuffers,
                     shader_.regions[region].binding};
  shader_.resources.push_back(resource);
  Builder b(function_, function_.first());
  return descriptors_[region] = b.emit(Op::Descriptor, Type::B32, {b.u32(0)},
                                       uint64_t{resource.set} << 32 | resource.binding);
}

/// The low dword of a sum, a product or a left shift depends only on those of the operands. Each is
/// built once, just before the wide operation, so it dominates all that operation's uses.
Value PointerSplitter::low_dword(Builder& b, Value integer, uint32_t depth) {
  if (function_.type(integer) == Type::B32) return integer;
  if (const Value known = low_dwords_.get(integer)) return known;
  const Op op = function_.op(integer);
  const bool extends = op == Op::ZeroExtend || op == Op::SignExtend;
  const bool shifts =
      op == Op::Shl && function_.as_constant(function_.operand(integer, 1)).value_or(32) < 32;
  const bool is_modular =
      op == Op::IAdd || op == Op::ISub || op == Op::IMul || op == Op::INeg || is_binary_logic(op);
  if (depth == kMaxNarrowedDepth || !(extends || shifts || is_modular)) {
    return b.resize(Type::B32, integer);
  }
  Builder at(function_);
  at.stand_in_for(integer);
  const Value first = function_.operand(integer, 0);
  if (extends) return low_dwords_[integer] = at.resize(Type::B32, first, op == Op::SignExtend);
  const Value x = low_dword(at, first, depth + 1);
  const Value y =
      op == Op::INeg ? Value{} : low_dword(at, function_.operand(integer, 1), depth + 1);
  return low_dwords_[integer] = at(op, x, y);
}

}  // namespace genvk::ir
