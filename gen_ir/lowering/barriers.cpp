// Barrier balancing. The gateway releases a barrier when it has counted a message from every thread
// of the workgroup, and a thread that ends is not taken off the count (Ivy Bridge manual, volume 4
// part 2, "BarrierMsg Message"). So a thread whose invocations have all returned must go on sending
// as many messages as the others, or they wait for ever.
//
// A return is a branch like any other here. A region is an outermost If or Loop that holds a
// barrier and whose way may differ within the workgroup. All threads enter it together, and the
// invariant is that they leave it having sent equally many messages:
//
// - Where an arm sends a fixed number, a thread that skips it sends as many in its place:
//   `if (c) { barrier }` is followed by `if (ballot(c) == 0) { barrier }`.
// - Otherwise the threads meet at the region's end: see MeetingPoint.
//
// A shader whose barriers are all in uniform control flow has no region, and is left as it is.

#include "gen_ir/lowering/barriers.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/builder.h"
#include "gen_ir/lowering/driver_buffers.h"

namespace genvk::ir {

namespace {

/// Keeps the threads that have finished a region answering barriers, until all have finished.
///
/// Each thread numbers the barriers that it passes. It announces its arrival with an atomic, and
/// the last to arrive publishes the number of the next barrier, after which all go on. A plain flag
/// would not do: some threads could see it one barrier earlier than others.
class MeetingPoint {
 public:
  /// Clears its two dwords at the start of the shader.
  MeetingPoint(Shader& shader, uint32_t threads, uint32_t max_shared_bytes)
      : b_(shader.function, shader.function.first()), threads_(threads) {
    uint32_t& shared_bytes = shader.interface.shared_bytes;
    const uint32_t end_of_variables = (shared_bytes + 3) & ~3U;
    if (end_of_variables + kBytes <= max_shared_bytes) {
      base_ = b_.u32(end_of_variables);
      shared_bytes = end_of_variables + kBytes;
    } else {
      borrow_memory_of_first_thread(shader);
    }
    store(kArrivals, b_.u32(0));
    store(kLastBarrier, b_.u32(0));
  }

  void meet_before(Value position) {
    b_.set_position(position);
    // This barrier also keeps the arrivals behind every thread's clearing of the dwords.
    const Value passed = synchronize();
    open_if(b_(Op::IEq, b_.emit(Op::LaneId, Type::B32), b_.u32(0)));
    const Value earlier = access({.op = surface_ ? Op::AtomicBuffer : Op::AtomicShared,
                                  .type = Type::B32,
                                  .immediate = static_cast<uint64_t>(AtomicOp::Increment)},
                                 kArrivals);
    open_if(b_(Op::IEq, earlier, b_.u32(threads_ - 1)));
    store(kArrivals, b_.u32(0));
    store(kLastBarrier, b_(Op::IAdd, passed, b_.u32(1)));
    close_if();
    close_if();

    b_.emit(Op::Loop, Type::Void, {}, static_cast<uint64_t>(UnrollHint::DontUnroll));
    const Value number = synchronize();
    const Value last =
        access({.op = surface_ ? Op::LoadBuffer : Op::LoadShared, .type = Type::B32}, kLastBarrier);
    b_.emit(Op::BreakIf, Type::Void, {b_(Op::IEq, last, number)});
    b_.emit(Op::EndLoop, Type::Void);
    // The first thread must keep its slot until the others have read from it.
    if (surface_) synchronize();
  }

 private:
  static constexpr uint32_t kArrivals = 0;
  static constexpr uint32_t kLastBarrier = 4;
  static constexpr uint32_t kBytesLog2 = 3;
  static constexpr uint32_t kBytes = 1 << kBytesLog2;

  /// With shared memory full, the dwords lie in a buffer, at the slot of the workgroup's first
  /// thread. That thread tells the others through shared memory, which holds nothing yet.
  void borrow_memory_of_first_thread(Shader& shader) {
    surface_ = b_.u32(add_thread_memory(shader, kBytes));
    open_if(b_(Op::IEq, b_.emit(Op::SubgroupId, Type::B32), b_.u32(0)));
    const Value own = b_(Op::Shl, b_.emit(Op::ThreadSlot, Type::B32), b_.u32(kBytesLog2));
    b_.emit(Op::StoreShared, Type::Void, {b_.u32(0), own});
    close_if();
    b_.emit(Op::ControlBarrier, Type::Void);
    base_ = b_.emit(Op::LoadShared, Type::B32, {b_.u32(0)});
    b_.emit(Op::ControlBarrier, Type::Void);
  }

  void open_if(Value condition) { b_.emit(Op::If, Type::Void, {condition}); }
  void close_if() {
    b_.emit(Op::Else, Type::Void);
    b_.emit(Op::EndIf, Type::Void);
  }

  /// Gives the barrier's number.
  Value synchronize() {
    b_.emit(Op::MemoryBarrier, Type::Void, {}, surface_ ? kBufferMemory : kSharedMemory);
    return b_.emit(Op::ControlBarrier, Type::B32);
  }

  Value access(Instruction instruction, uint32_t offset, Value data = {}) {
    std::vector<Value> operands{surface_, b_(Op::IAdd, base_, b_.u32(offset)), data};
    std::erase(operands, Value{});
    instruction.flags = kVolatile;
    return b_.emit(instruction, operands);
  }

  void store(uint32_t offset, Value data) {
    access({.op = surface_ ? Op::StoreBuffer : Op::StoreShared}, offset, data);
  }

  Builder b_;
  uint32_t threads_;
  /// Where the dwords lie: in shared memory if there is no surface.
  Value surface_;
  Value base_;
};

/// What an If or a Loop holds.
struct Barriers {
  /// The messages that each arm sends, once those inside it are balanced. A loop has one arm.
  std::array<uint32_t, 2> in_arm{};
  /// The number is not fixed, so `in_arm` only says whether there are any.
  bool vary = false;
  Value else_marker;

  uint32_t most() const { return std::max(in_arm[0], in_arm[1]); }
};

class BarrierBalancing {
 public:
  BarrierBalancing(Shader& shader, uint32_t threads, uint32_t max_shared_bytes)
      : shader_(shader),
        function_(shader.function),
        uniformity_(function_, Uniformity::Across::Workgroup),
        structure_(uniformity_.structure()),
        barriers_(function_),
        threads_(threads),
        max_shared_bytes_(max_shared_bytes) {}

  void run() {
    count_barriers();
    std::vector<Value> regions;
    for (Value value = function_.first(); value; value = function_.next(value)) {
      if (barriers_.get(value).most() == 0 || uniformity_.is_uniform(value)) continue;
      regions.push_back(value);
      value = structure_.partner(value);
    }
    for (const Value region : regions) balance(region);
  }

 private:
  void count_barriers() {
    std::vector<Value> open;
    const auto add = [&](uint32_t count, bool vary) {
      if (open.empty()) return;
      Barriers& outer = barriers_[open.back()];
      outer.in_arm[outer.else_marker ? 1 : 0] += count;
      outer.vary |= vary;
    };
    for (const Value value : function_) {
      const Op op = function_.op(value);
      if (op == Op::ControlBarrier) add(1, false);
      if (op == Op::If || op == Op::Loop) open.push_back(value);
      if (op == Op::Else) barriers_[open.back()].else_marker = value;
      if (op != Op::EndIf && op != Op::EndLoop) continue;
      const Value opening = open.back();
      open.pop_back();
      Barriers& inner = barriers_[opening];
      if (inner.most() == 0) continue;
      // A thread runs one arm of a divergent If or both, and barriers in the two may be meant to
      // pair up.
      const bool splits =
          inner.in_arm[0] != 0 && inner.in_arm[1] != 0 && !uniformity_.is_uniform(opening);
      inner.vary |= op == Op::EndLoop || structure_.holds_break(opening) || splits;
      add(inner.most(), inner.vary);
    }
  }

  void balance(Value region) {
    const Value after = function_.after_phis(structure_.partner(region));
    // A uniform If needs padding only inside one that counts on its number.
    std::vector<Value> padded;
    Value outermost;
    for (Value value = region; value != after; value = function_.next(value)) {
      const Barriers held = barriers_.get(value);
      if (held.most() == 0 || held.vary) continue;
      if (!outermost || !structure_.contains(outermost, value)) {
        if (uniformity_.is_uniform(value)) continue;
        outermost = value;
      }
      padded.push_back(value);
    }
    for (const Value branch : padded) pad(branch);
    if (!barriers_.get(region).vary) return;

    for (Value value = region; value != after; value = function_.next(value)) {
      if (function_.op(value) == Op::ControlBarrier) function_[value].type = Type::B32;
    }
    if (!meeting_point_) meeting_point_.emplace(shader_, threads_, max_shared_bytes_);
    meeting_point_->meet_before(after);
  }

  void pad(Value branch) {
    const Barriers held = barriers_.get(branch);
    const Value end = structure_.partner(branch);
    const bool then_has_more = held.in_arm[0] > held.in_arm[1];
    if (uniformity_.is_uniform(branch)) {
      Builder b(function_, then_has_more ? end : held.else_marker);
      return send_barriers(b, held.most() - std::min(held.in_arm[0], held.in_arm[1]));
    }
    Builder b(function_, function_.after_phis(end));
    const Value condition = function_.operand(branch, 0);
    const Value entered =
        b.emit(Op::Ballot, Type::B32, {then_has_more ? condition : b(Op::Not, condition)});
    b.emit(Op::If, Type::Void, {b(Op::IEq, entered, b.u32(0))});
    send_barriers(b, held.most());
    b.emit(Op::Else, Type::Void);
    b.emit(Op::EndIf, Type::Void);
  }

  void send_barriers(Builder& b, uint32_t count) {
    if (count <= 1) {
      if (count == 1) b.emit(Op::ControlBarrier, Type::Void);
      return;
    }
    b.emit(Op::Loop, Type::Void, {}, static_cast<uint64_t>(UnrollHint::DontUnroll));
    const Value remaining = b.emit(Op::Phi, Type::B32, {b.u32(count), {}});
    b.emit(Op::ControlBarrier, Type::Void);
    const Value next = b(Op::IAdd, remaining, b.u32(~0U));
    function_.set_operand(remaining, 1, next);
    b.emit(Op::BreakIf, Type::Void, {b(Op::IEq, next, b.u32(0))});
    b.emit(Op::EndLoop, Type::Void);
  }

  Shader& shader_;
  Function& function_;
  const Uniformity uniformity_;
  const Structure& structure_;
  /// For each If and Loop.
  ValueMap<Barriers> barriers_;
  uint32_t threads_;
  uint32_t max_shared_bytes_;
  std::optional<MeetingPoint> meeting_point_;
};

bool has_nested_barrier(const Function& function) {
  uint32_t depth = 0;
  for (const Value value : function) {
    const Op op = function.op(value);
    if (op == Op::If || op == Op::Loop) ++depth;
    if (op == Op::EndIf || op == Op::EndLoop) --depth;
    if (op == Op::ControlBarrier && depth != 0) return true;
  }
  return false;
}

}  // namespace

void balance_barriers(Shader& shader, uint32_t simd_width, uint32_t max_shared_bytes) {
  if (!has_nested_barrier(shader.function)) return;
  const uint32_t threads = (shader.interface.invocations() + simd_width - 1) / simd_width;
  BarrierBalancing(shader, threads, max_shared_bytes).run();
}

}  // namespace genvk::ir
