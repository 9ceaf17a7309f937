// Removes control barriers that order nothing.
//
// A barrier is needed only if an access before it conflicts with an access after it: the two may be
// made by different threads, may touch the same bytes, and at least one writes. One walk summarizes
// the accesses between barriers, with a byte range for shared memory and "anywhere" for buffers and
// images. For each barrier it compares two summaries:
//
//   kept barrier ... before ... PENDING BARRIER ... after ... next barrier, or the shader's end
//
// If they do not conflict, the pending barrier is erased and `after` joins `before`. The invariant
// is that `before` covers every access since the last barrier that was kept.
//
// In the last steps of a tree reduction, `if (id < 4) { s[id] += s[id + 4] }  barrier  if (id < 2)
// { ... }`, only the workgroup's first thread makes any access. One thread's messages are served in
// order, so that barrier goes too. Memory fences are never removed, and keep the compiler from
// reordering such accesses.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gen_ir/analysis/ranges.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// The bytes from `first` to `last`, inclusive. The default is empty.
struct ByteRange {
  uint64_t first = UINT64_MAX;
  uint64_t last = 0;

  void add(const ByteRange& other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
  bool overlaps(const ByteRange& other) const {
    return std::max(first, other.first) <= std::min(last, other.last);
  }
};
constexpr ByteRange kEverywhere{0, UINT64_MAX};

struct Footprint {
  ByteRange reads;
  ByteRange writes;

  void add(const Footprint& other) {
    reads.add(other.reads);
    writes.add(other.writes);
  }
  bool conflicts_with(const Footprint& other) const {
    return writes.overlaps(other.reads) || writes.overlaps(other.writes) ||
           reads.overlaps(other.writes);
  }
};

/// The accesses of a stretch of code.
struct Summary {
  Footprint shared;
  /// Buffers and images, any of which may alias.
  Footprint global;
  /// Whether a thread other than the workgroup's first may make any of the accesses.
  bool by_other_threads = false;
  /// Whether a break may leave the stretch, and so skip the barrier that ends it.
  bool may_break = false;

  void add(const Summary& other) {
    shared.add(other.shared);
    global.add(other.global);
    by_other_threads |= other.by_other_threads;
    may_break |= other.may_break;
  }
  bool conflicts_with(const Summary& other) const {
    return (by_other_threads || other.by_other_threads) &&
           (shared.conflicts_with(other.shared) || global.conflicts_with(other.global));
  }
};
constexpr Summary kAnything{{kEverywhere, kEverywhere}, {kEverywhere, kEverywhere}, true};

/// The state of the walk in the function, an arm of an If, or a loop body.
struct Scope {
  Value marker;
  /// Whether only the workgroup's first thread can enter the scope.
  bool only_first_thread = false;
  /// The accesses from the last kept barrier up to `pending`.
  Summary before;
  /// The scope's latest barrier, which is not decided yet, or null.
  Value pending;
  /// The accesses since `pending`, or since the start of the scope.
  Summary after;
  /// All accesses of the scope, for its parent.
  Summary all;
};

class BarrierRemoval {
 public:
  BarrierRemoval(Shader& shader, const Target& target)
      : function_(shader.function), ranges_(shader, target) {}

  void run() {
    scopes_.emplace_back();
    for (Value value : function_) {
      ranges_.update(value);
      if (!has(function_.op(value), kPure)) visit(value);
    }
    decide_pending(scopes_.back());
  }

 private:
  void visit(Value value) {
    switch (function_.op(value)) {
      case Op::If: return open_arm(value, true);
      case Op::Else: {
        const Value branch = scopes_.back().marker;
        close_scope();
        return open_arm(branch, false);
      }
      case Op::Loop:
        // Through the back edge, accesses that the walk has not seen yet may come first.
        return scopes_.push_back({value, scopes_.back().only_first_thread, kAnything});
      case Op::EndIf:
      case Op::EndLoop: return close_scope();
      case Op::BreakIf: return add({.may_break = true});
      case Op::ControlBarrier:
        decide_pending(scopes_.back());
        scopes_.back().pending = value;
        return;
      default: return add_access(value);
    }
  }

  void open_arm(Value branch, bool holds) {
    const Scope& outer = scopes_.back();
    Scope arm{branch,
              outer.only_first_thread ||
                  implies_first_thread(function_.operand(branch, 0), holds, kMaxDepth),
              outer.before};
    arm.before.add(outer.after);
    scopes_.push_back(arm);
  }

  /// The scope's pending barrier is kept, since the accesses after it are not known yet.
  void close_scope() {
    Summary inner = scopes_.back().all;
    if (function_.op(scopes_.back().marker) == Op::Loop) inner.may_break = false;
    scopes_.pop_back();
    add(inner);
  }

  /// Keeps or erases the pending barrier, now that all accesses up to the next one are known.
  void decide_pending(Scope& scope) {
    if (scope.pending && (scope.after.may_break || scope.before.conflicts_with(scope.after))) {
      scope.before = {};
    } else if (scope.pending) {
      function_.erase(scope.pending);
    }
    scope.before.add(scope.after);
    scope.after = {};
  }

  void add(const Summary& accesses) {
    scopes_.back().after.add(accesses);
    scopes_.back().all.add(accesses);
  }

  /// A volatile load counts as a write, and so does a fence for buffers or images.
  void add_access(Value value) {
    const Instruction& instruction = function_[value];
    const Op op = instruction.op;
    const bool is_image_read = op == Op::LoadImage || op == Op::Sample;
    const bool is_shared_fence = op == Op::MemoryBarrier && instruction.immediate == kSharedMemory;
    if ((!has(op, kLoad | kStore | kAtomic | kEffect) && !is_image_read) || is_shared_fence ||
        info(op).space == Space::Private || instruction.has_flag(kReadOnly)) {
      return;
    }
    Summary accesses{.by_other_threads = !scopes_.back().only_first_thread};
    const bool is_shared = info(op).space == Space::Shared;
    Footprint& footprint = is_shared ? accesses.shared : accesses.global;
    const bool only_reads = (has(op, kLoad) || is_image_read) && !instruction.has_flag(kVolatile);
    (only_reads ? footprint.reads : footprint.writes) = is_shared ? bytes_of(value) : kEverywhere;
    add(accesses);
  }

  ByteRange bytes_of(Value access) const {
    const Range address = ranges_[function_.operand(access, 0)];
    const bool is_store = has(function_.op(access), kStore);
    const uint64_t count =
        is_store ? function_.operands(access).size() - 1 : function_[access].components;
    const Type type =
        has(function_.op(access), kAtomic) ? Type::B64 : moved_type(function_, access);
    return {address.min, address.max + count * size_in_bytes(type) - 1};
  }

  /// Whether `condition` can have the value `holds` only in the workgroup's first thread. It proves
  /// that from the smallest value that an operand has in any other thread.
  bool implies_first_thread(Value condition, bool holds, uint32_t depth_left) const {
    const Op op = function_.op(condition);
    if (depth_left == 0 || function_.is_literal(condition)) return false;
    const auto operands = function_.operands(condition);
    if (op == Op::Not) return implies_first_thread(operands[0], !holds, depth_left - 1);
    if (op == (holds ? Op::And : Op::Or)) {
      return implies_first_thread(operands[0], holds, depth_left - 1) ||
             implies_first_thread(operands[1], holds, depth_left - 1);
    }
    if (!compares_integers(op)) return false;
    const bool is_signed = op == Op::SLt || op == Op::SGe;
    if (is_signed &&
        !std::ranges::all_of(operands, [&](Value x) { return ranges_.is_non_negative(x); })) {
      return false;
    }
    const auto min = [&](uint32_t side) {
      return min_in_other_threads(operands[side], depth_left);
    };
    const auto max = [&](uint32_t side) { return ranges_[operands[side]].max; };
    if (op == Op::IEq || op == Op::INe) return holds == (op == Op::IEq) && min(0) > max(1);
    return holds == (op == Op::SLt || op == Op::ULt) ? min(0) >= max(1) : min(1) > max(0);
  }

  /// A lower bound of `value` in all threads but the first, where SubgroupId is at least 1.
  uint64_t min_in_other_threads(Value value, uint32_t depth_left) const {
    const Op op = function_.op(value);
    if (op == Op::SubgroupId) return 1;
    const uint64_t known = ranges_[value].min;
    if (depth_left == 0 || (op != Op::IAdd && op != Op::IMul && op != Op::Shl)) return known;
    const auto apply = [&](__uint128_t a, uint64_t b) {
      return op == Op::IAdd ? a + b : op == Op::IMul ? a * b : a << std::min<uint64_t>(b, 64);
    };
    const Value a = function_.operand(value, 0);
    const Value b = function_.operand(value, 1);
    if (apply(ranges_[a].max, ranges_[b].max) > all_ones(function_.type(value))) return known;
    return apply(min_in_other_threads(a, depth_left - 1), min_in_other_threads(b, depth_left - 1));
  }

  /// Bounds the recursion into a condition and its operands.
  static constexpr uint32_t kMaxDepth = 5;

  Function& function_;
  Ranges ranges_;
  std::vector<Scope> scopes_;
};

}  // namespace

void remove_barriers(Shader& shader, const Target& target) {
  const auto is_barrier = [&](Value x) { return shader.function.op(x) == Op::ControlBarrier; };
  if (!find_all(shader.function, is_barrier).empty()) BarrierRemoval(shader, target).run();
}

}  // namespace genvk::ir
