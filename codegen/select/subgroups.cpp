// Selection of ballots, shuffles, reductions and scans. A subgroup is the lanes of one thread.
//
// Reductions and scans copy their input to a temporary whose inactive lanes hold the operation's
// identity. They then combine lanes in place and without the execution mask, in log2(lanes) steps.
#include <algorithm>
#include <bit>

#include "codegen/select/selector.h"

namespace genvk::codegen {

using ir::Op;

namespace {

/// The element that changes nothing when combined by `op`.
Operand identity(Op op, Type type) {
  const uint64_t sign = 1ULL << (8 * hw::size_of(type) - 1);
  const auto by_size = [&](uint64_t half, uint64_t single, uint64_t twice) {
    return type == Type::HF ? half : type == Type::F ? single : twice;
  };
  const uint64_t infinity = by_size(0x7c00, 0x7f800000, 0x7ffULL << 52);
  switch (op) {
    case Op::IMul: return literal(type, 1);
    case Op::And:
    case Op::UMin: return literal(type, ~0ULL);
    case Op::SMin: return literal(type, sign - 1);
    case Op::SMax: return literal(type, sign);
    case Op::FMul: return literal(type, by_size(0x3c00, 0x3f800000, 0x3ffULL << 52));
    case Op::FMin: return literal(type, infinity);
    case Op::FMax: return literal(type, infinity | sign);
    default: return literal(type, 0);
  }
}

}  // namespace

/// Reads the flag register as an integer. A comparison does not write the bits of inactive lanes,
/// so the flag is cleared first.
void Selector::select_ballot(ir::Value value) {
  const ValueId flag = build_.make_flag(Definition::Pieces);
  const Operand bits = region(flag, active_.count == 32 ? Type::UD : Type::UW, 0);
  build_.move(kScalarLane, bits, literal(bits.type, 0));
  emit_test(function_.operand(value, 0), active_, flag);
  build_.move(kScalarLane, define(value), bits);
}

void Selector::select_shuffle(ir::Value value) {
  const Operand from = source(value, 0);
  const Operand lane = source(value, 1);
  const bool by_halves = from.size() == 8 && !lane.is_immediate();
  shuffle(lanes_of(value),
          define(value, ReadAs::Unsigned, by_halves ? Definition::Pieces : Definition::Once), from,
          lane);
}

/// Every lane's address must lie in the register file, even if the lane is inactive or its index is
/// out of bounds. A butterfly uses a few indices again and again, so the latest results are reused.
/// They are packed words, as the address register wants them.
Operand Selector::offsets_of_lanes(const Operand& indices, unsigned stride, unsigned lanes) {
  constexpr size_t kMaxKept = 5;
  for (const ShuffleOffsets& known : shuffle_offsets_) {
    if (known.indices == indices && known.stride == stride && known.lanes == lanes)
      return known.offsets;
  }
  const auto compute = [&](Opcode opcode, const Operand& words, unsigned constant) {
    const Operand result = build_.make(Type::UW, all_lanes(lanes), Definition::Once, 2);
    build_.emit(opcode, all_lanes(lanes), result, words, literal(Type::UW, constant));
    return result;
  };
  const Operand bounded = compute(Opcode::And, indices.part(Type::UW, 0), active_.count - 1);
  if (shuffle_offsets_.size() == kMaxKept) shuffle_offsets_.erase(shuffle_offsets_.begin());
  shuffle_offsets_.push_back(
      {indices, stride, lanes, compute(Opcode::Shl, bounded, std::countr_zero(stride))});
  return shuffle_offsets_.back().offsets;
}

void Selector::shuffle(Lanes lanes, const Operand& dst, const Operand& from, const Operand& lane) {
  if (from.stride == 0 || lane.is_immediate()) {
    build_.move(lanes, dst.as(integer_type(dst.size())),
                from.as(integer_type(from.size())).lane(lane.bits % active_.count));
    return;
  }
  const Operand offset = offsets_of_lanes(lane, from.stride, lanes.count);
  // Cherryview and Broxton cannot address 64 bits indirectly, so they move as two dwords.
  const Type part = integer_type(std::min(4U, from.size()));
  for (unsigned i = 0; i * 4 < from.size(); ++i) {
    const Operand bytes = from.part(part, i);
    build_.emit(Kind::Indirect, lanes, from.size() == 1 ? dst : dst.part(part, i),
                bytes.with_extent(bytes.span(active_.count)), offset);
  }
}

/// A packed copy of the operand of `value`, with the identity of `op` in the inactive lanes.
Operand Selector::copy_with_identity(ir::Value value, Op op) {
  const ReadAs read_as = read_as_of(op);
  const ir::Value input = function_.operand(value, 0);
  const Operand element = read(input, read_as);
  const unsigned size = ir::size_in_bytes(function_[input].type);
  // The literal of a byte is a word, and so the copy holds words. No `mul` may write bytes.
  const Operand nothing =
      identity(op, size == 1 ? integer_type(1, read_as == ReadAs::Signed) : element.type);
  const Lanes all = all_lanes(active_.count);
  const Operand lanes = build_.make(nothing.type, all, Definition::Pieces, nothing.size());
  build_.move(all, lanes, nothing);
  build_.move(active_, lanes, element);
  return lanes;
}

/// Sklansky's inclusive prefix scan within each cluster of lanes, in place. Each step doubles the
/// length of the scanned runs: it combines the last element of every even run into all elements of
/// the odd run after it. A sum of four lanes goes
///
///     a  b  c  d    ->    a  a+b  c  c+d    ->    a  a+b  a+b+c  a+b+c+d
void Selector::scan(Op op, const Operand& lanes, unsigned cluster) {
  const unsigned width = active_.count;
  for (unsigned run = 1; run < cluster; run *= 2) {
    if (run < 4) {
      // Short runs are many, so one strided instruction handles the same position in all of them.
      const unsigned stride = 2 * run * lanes.stride;
      for (unsigned position = run; position < 2 * run; ++position) {
        const Operand later = lanes.from_lane(position).with_stride(stride);
        emit_simple(op, all_lanes(width / (2 * run)), later, later,
                    lanes.from_lane(run - 1).with_stride(stride));
      }
      continue;
    }
    for (unsigned start = run; start < width; start += 2 * run) {
      const Operand later = lanes.from_lane(start);
      emit_simple(op, all_lanes(run), later, later, lanes.lane(start - 1));
    }
  }
}

void Selector::select_reduction(ir::Value value) {
  const ir::Instruction& inst = function_[value];
  const auto op = static_cast<Op>(inst.immediate & 0xff);
  const unsigned width = active_.count;
  const unsigned asked = inst.immediate >> 8;
  const unsigned cluster = asked == 0 ? width : std::min(asked, width);
  const Lanes all = all_lanes(width);
  Operand lanes = copy_with_identity(value, op);

  if (inst.op == Op::Reduce && cluster == width) {
    // Combine the upper half into the lower, until one element is left.
    for (unsigned half = width / 2; half > 1; half /= 2) {
      emit_simple(op, all_lanes(half), lanes, lanes, lanes.from_lane(half));
    }
    const Operand total = build_.make(lanes.type, kScalarLane);
    emit_simple(op, kScalarLane, total, lanes.lane(0), lanes.lane(1));
    lanes = total;
  } else if (inst.op == Op::Reduce) {
    // The last lane of each cluster's scan has the total, which its other lanes then read.
    scan(op, lanes, cluster);
    const Operand last =
        build_.compute(Opcode::Or, all, Type::UD, lane_ids_, literal(Type::UD, cluster - 1));
    const Operand totals = build_.make(lanes.type, all, Definition::Pieces, lanes.stride);
    shuffle(all, totals, lanes, last);
    lanes = totals;
  } else if (inst.op == Op::ExclusiveScan && (op == Op::IAdd || op == Op::Xor)) {
    // These operations have an inverse, which takes each lane's own input out of the inclusive
    // scan.
    scan(op, lanes, width);
    return emit_simple(op == Op::IAdd ? Op::ISub : op, active_, define(value, read_as_of(op)),
                       lanes, source(value, 0, read_as_of(op)));
  } else if (inst.op == Op::ExclusiveScan) {
    // Shift the inclusive scan up by one lane, and give lane 0 the identity.
    scan(op, lanes, width);
    const Operand before =
        build_.compute(Opcode::Add, all, Type::UD, lane_ids_, literal(Type::UD, width - 1));
    const Operand shifted = build_.make(lanes.type, all, Definition::Pieces, lanes.stride);
    shuffle(all, shifted, lanes, before);
    const Type type =
        inst.type == ir::Type::B8 ? integer_type(1, hw::is_signed(lanes.type)) : lanes.type;
    build_.move(kScalarLane, shifted.lane(0), identity(op, type));
    lanes = shifted;
  } else {
    scan(op, lanes, width);
  }
  build_.move(lanes_of(value), define(value), lanes.as(integer_type(lanes.size())));
}

}  // namespace genvk::codegen
