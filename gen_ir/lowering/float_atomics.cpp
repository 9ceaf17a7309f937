// No GPU has an atomic float addition. It becomes a loop that adds to the value last seen and tries
// to store the sum by compare-and-exchange, until nobody has come between the read and the write.
//
// Of the lanes that add to one address, only one can succeed in each try. So those lanes, the
// "peers", act as one: their addends are added to the value last seen one after another, in the
// order of the lanes, and the lowest peer alone tries to store the last sum. Each peer's result is
// the sum before its own addend. Memory and results are thus, bit for bit, what the peers' atomics
// give when run in that order; adding up the addends first would round differently.
//
// Finding the peers takes an iteration for each distinct address. Where the address is not known to
// be uniform, every lane therefore tries alone first, which is all that distinct addresses need.

#include "gen_ir/lowering/float_atomics.h"

#include <algorithm>
#include <array>
#include <vector>

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/lowering/dwords.h"
#include "gen_ir/lowering/subgroups.h"
#include "gen_ir/op_info.h"

namespace genvk::ir {

namespace {

/// A shader with more float atomics than this sums the peers in a loop, to keep its code small.
constexpr size_t kMostUnrolledAtomics = 16;

class AtomicAddition {
 public:
  /// `lanes` is how many of a thread's lanes can be active.
  AtomicAddition(Function& function, Value atomic, uint32_t lanes, bool unrolls)
      : function_(function),
        b_(function),
        exchange_(function[atomic]),
        address_(function.operands(atomic).begin(), function.operands(atomic).end() - 1),
        addend_(function.operands(atomic).back()),
        type_(function.type(addend_)),
        lanes_(lanes),
        unrolls_(unrolls),
        gives_result_(function.has_uses(atomic)) {
    b_.stand_in_for(atomic);
    b_.set_flags(0);
    exchange_.type = type_;
    exchange_.immediate = static_cast<uint64_t>(AtomicOp::CompareExchange);
  }

  // Both give the old value. The first try expects zero, and if that is wrong it was the read.

  Value at_uniform_address() { return add_with_peers(zero(), ballot(b_, b_.boolean(true))); }

  Value at_any_address() {
    const Value first = try_alone(zero());
    return choose(
        b_(Op::IEq, first, zero()), [&] { return first; },
        [&] {
          const Value second = try_alone(first);
          return choose(
              b_(Op::IEq, second, first), [&] { return second; },
              [&] { return add_with_peers(second, find_peers()); });
        });
  }

 private:
  Value zero() { return b_.constant(type_, 0); }
  Value add(Value sum, Value addend) {
    return b_.emit({.op = Op::FAdd, .type = type_, .flags = kExact}, std::array{sum, addend});
  }
  Value without_lowest(Value mask) { return b_(Op::And, mask, b_(Op::ISub, mask, b_.u32(1))); }
  void begin_loop() {
    b_.emit(Op::Loop, Type::Void, {}, static_cast<uint64_t>(UnrollHint::DontUnroll));
  }
  void end_loop_if(Value condition) {
    b_.emit(Op::BreakIf, Type::Void, {condition});
    b_.emit(Op::EndLoop, Type::Void);
  }

  /// An If whose arms the two functions build.
  template <typename Then, typename Else>
  Value choose(Value condition, const Then& then, const Else& otherwise) {
    b_.emit(Op::If, Type::Void, {condition});
    const Value first = then();
    b_.emit(Op::Else, Type::Void);
    const Value second = otherwise();
    b_.emit(Op::EndIf, Type::Void);
    return b_.emit(Op::Phi, type_, {first, second});
  }

  /// Gives what memory held.
  Value compare_exchange(Value expected, Value desired) {
    std::vector<Value> operands = address_;
    operands.insert(operands.end(), {expected, desired});
    return b_.emit(exchange_, operands);
  }
  Value try_alone(Value expected) { return compare_exchange(expected, add(expected, addend_)); }

  /// Repeats `attempt(expected)`, which gives what memory held, until that is what it expected.
  template <typename Attempt>
  Value retry(Value guess, const Attempt& attempt) {
    begin_loop();
    const Value expected = b_.emit(Op::Phi, type_, {guess, {}});
    const Value found = attempt(expected);
    function_.set_operand(expected, 1, found);
    end_loop_if(b_(Op::IEq, found, expected));
    return found;
  }

  /// For each lane, the mask of the active lanes that have its address, itself included.
  Value find_peers() {
    begin_loop();
    const Value first = first_active_lane(b_);
    Value is_peer = b_.boolean(true);
    const auto compare = [&](Value dword) {
      if (function_.is_literal(dword)) return;
      is_peer = b_(Op::And, is_peer, b_(Op::IEq, dword, b_(Op::Shuffle, dword, first)));
    };
    for (const Value part : address_) {
      if (function_.type(part) == Type::B64) {
        std::ranges::for_each(halves(b_, part), compare);
      } else {
        compare(part);
      }
    }
    const Value peers = ballot(b_, is_peer);
    end_loop_if(is_peer);
    return peers;
  }

  /// A thread in which no lane has another peer skips the sums, which would only give other threads
  /// more time to come between its read and its write.
  Value add_with_peers(Value guess, Value peers) {
    const Value have_company = ballot(b_, dword_to_bool(b_, without_lowest(peers)));
    return choose(
        dword_to_bool(b_, have_company), [&] { return add_together(guess, peers); },
        [&] { return retry(guess, [&](Value expected) { return try_alone(expected); }); });
  }

  /// Peers leave the loop together, so each can read the others' addends in every try.
  Value add_together(Value guess, Value peers) {
    const Value lane = b_.emit(Op::LaneId, Type::B32);
    const Value leader = b_(Op::FindLsb, peers);
    const Value leads = b_(Op::IEq, lane, leader);
    const Value before = retry(guess, [&](Value expected) {
      const Value sum = add_lanes(expected, peers);
      const Value found =
          choose(leads, [&] { return compare_exchange(expected, sum); }, [&] { return zero(); });
      return b_(Op::Shuffle, found, leader);
    });
    if (!gives_result_) return before;
    const Value lower_lanes = b_(Op::Not, b_(Op::Shl, b_.u32(~0U), lane));
    return add_lanes(before, b_(Op::And, peers, lower_lanes));
  }

  /// `sum` plus the addends of the lanes in `mask`, from the lowest up.
  Value add_lanes(Value sum, Value mask) {
    if (unrolls_) {
      for (uint32_t lane = 0; lane < lanes_; ++lane) sum = add_lane(sum, mask, b_.u32(lane));
      return sum;
    }
    begin_loop();
    const Value lane = b_.emit(Op::Phi, Type::B32, {b_.u32(0), {}});
    const Value so_far = b_.emit(Op::Phi, type_, {sum, {}});
    sum = add_lane(so_far, mask, lane);
    const Value next = b_(Op::IAdd, lane, b_.u32(1));
    function_.set_operand(lane, 1, next);
    function_.set_operand(so_far, 1, sum);
    end_loop_if(b_(Op::UGe, next, b_.u32(lanes_)));
    return sum;
  }

  /// Adding -0 changes no sum, and choosing it does not have to wait for the sum before.
  Value add_lane(Value sum, Value mask, Value lane) {
    const Value counts = dword_to_bool(b_, b_(Op::And, mask, b_(Op::Shl, b_.u32(1), lane)));
    const Value addend = b_(Op::Shuffle, addend_, lane);
    return add(sum, b_(Op::Select, counts, addend, b_.constant(type_, sign_bit(type_))));
  }

  Function& function_;
  Builder b_;
  Instruction exchange_;
  /// A descriptor and an offset, an offset, or a device address.
  std::vector<Value> address_;
  Value addend_;
  Type type_;
  uint32_t lanes_;
  bool unrolls_;
  bool gives_result_;
};

}  // namespace

void lower_float_atomics(Shader& shader, const Target& target) {
  Function& function = shader.function;
  struct Found {
    Value atomic;
    bool has_uniform_address = false;
  };
  std::vector<Found> additions;
  for (const Value value : function) {
    if (has(function.op(value), kAtomic) && AtomicOp(function[value].immediate) == AtomicOp::FAdd) {
      additions.push_back({value});
    }
  }
  if (additions.empty()) return;

  const Uniformity uniformity(function);
  for (Found& found : additions) {
    const auto operands = function.operands(found.atomic);
    found.has_uniform_address = std::ranges::all_of(
        operands.first(operands.size() - 1),
        [&](Value part) { return uniformity.is_uniform_at(part, found.atomic); });
  }
  const uint32_t lanes = std::min(target.simd_width, shader.interface.invocations());
  for (const auto& [atomic, has_uniform_address] : additions) {
    AtomicAddition addition(function, atomic, lanes, additions.size() <= kMostUnrolledAtomics);
    function.replace(
        atomic, has_uniform_address ? addition.at_uniform_address() : addition.at_any_address());
  }
}

}  // namespace genvk::ir
