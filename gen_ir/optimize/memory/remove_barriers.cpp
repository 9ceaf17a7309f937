// Removes control barriers that order nothing.
//
// A barrier is needed only if an access before it conflicts with an access after it: the two may be
// made by different threads, may touch the same bytes, and at least one writes (footprints.h).
//
//   kept barrier ... before ... BARRIER ... after ... next barrier, or the shader's end
//
// A backward walk finds `after` for each barrier, along all paths. A forward walk then decides on
// each. If the two sets do not conflict, the barrier is erased, and `before` goes on growing. The
// invariant is that `before` covers every access since the last barrier that was kept. So of the
// barriers between two accesses that conflict, the last stays if no earlier one does.
//
// In the last steps of a tree reduction, `if (id < 4) { s[id] += s[id + 4] }  barrier  if (id < 2)
// { ... }`, only the workgroup's first thread makes any access. One thread's messages are served in
// order, so that barrier goes too. Memory fences are never removed, and keep the compiler from
// reordering such accesses.

#include <array>
#include <utility>
#include <vector>

#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/memory/footprints.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

using Set = Footprints::Set;

class BarrierRemoval {
 public:
  BarrierRemoval(Shader& shader, const Target& target)
      : function_(shader.function), footprints_(shader, target) {}

  void run() {
    find_steps();
    // The first walk finds what each loop begins with, which the second sees over the back edge.
    find_accesses_after();
    find_accesses_after();
    decide();
  }

 private:
  /// A marker or a barrier.
  struct Step {
    Value value;
    /// The accesses between the previous step and this one.
    Set preceding;
    /// For an If or a Loop, all the accesses of its first scope, and those of its else arm.
    std::array<Set, 2> inside;
    /// For a barrier or a Loop, the accesses that may follow it before any barrier does.
    Set after;
    /// For an EndIf or an EndLoop, the index of its If or Loop.
    size_t opening = 0;
  };

  void find_steps() {
    struct Open {
      size_t step;
      Footprints::Audience outer;
      size_t arm = 0;
    };
    std::vector<Open> open;
    const auto add_to_open = [&](const Set& accesses) {
      if (!open.empty()) steps_[open.back().step].inside[open.back().arm] |= accesses;
    };
    Footprints::Audience audience = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (has(op, kPure)) continue;
      trailing_ |= footprints_.of(value, audience);
      if (!has(op, kMarker) && op != Op::ControlBarrier) continue;
      add_to_open(trailing_);
      steps_.push_back({value, std::exchange(trailing_, {})});
      if (opens_construct(op)) open.push_back({steps_.size() - 1, audience});
      if (op == Op::Else) open.back().arm = 1;
      if (op == Op::If || (op == Op::Else && function_.op(function_.next(value)) != Op::EndIf)) {
        const Value condition = function_.operand(steps_[open.back().step].value, 0);
        audience = footprints_.narrow(open.back().outer, condition, op == Op::If);
      }
      if (!closes_construct(op)) continue;
      const Open closed = open.back();
      open.pop_back();
      audience = closed.outer;
      steps_.back().opening = closed.step;
      for (const Set& accesses : steps_[closed.step].inside) add_to_open(accesses);
    }
  }

  void find_accesses_after() {
    Set after = trailing_;
    std::vector<Set> branches;
    std::vector<Set> exits;
    for (size_t i = steps_.size(); i-- > 0;) {
      Step& step = steps_[i];
      switch (function_.op(step.value)) {
        case Op::EndIf: branches.push_back(after); break;
        case Op::Else: std::swap(after, branches.back()); break;
        case Op::If: after |= pop(branches); break;
        case Op::EndLoop:
          exits.push_back(after);
          after |= steps_[step.opening].after;
          break;
        case Op::BreakIf: after |= exits.back(); break;
        case Op::Loop:
          exits.pop_back();
          step.after = after;
          break;
        default: step.after = std::exchange(after, {});
      }
      after |= step.preceding;
    }
  }

  void decide() {
    Set before;
    std::vector<Set> branches;
    std::vector<Set> exits;
    for (const Step& step : steps_) {
      before |= step.preceding;
      switch (function_.op(step.value)) {
        case Op::If:
          // A thread that returns early takes one arm while the others wait in the other.
          branches.push_back(before | step.inside[0]);
          before |= step.inside[1];
          break;
        case Op::Else: std::swap(before, branches.back()); break;
        case Op::EndIf: before |= pop(branches); break;
        case Op::Loop:
          // Through the back edge, any of the loop's accesses may come first.
          before |= step.inside[0];
          exits.emplace_back();
          break;
        case Op::BreakIf: exits.back() |= before; break;
        case Op::EndLoop: before = pop(exits); break;
        default:
          if (footprints_.conflict(before, step.after)) {
            before = {};
          } else {
            function_.erase(step.value);
          }
      }
    }
  }

  static Set pop(std::vector<Set>& stack) {
    const Set top = stack.back();
    stack.pop_back();
    return top;
  }

  Function& function_;
  Footprints footprints_;
  std::vector<Step> steps_;
  /// The accesses after the last step.
  Set trailing_;
};

}  // namespace

void remove_barriers(Shader& shader, const Target& target) {
  const auto is_barrier = [&](Value x) { return shader.function.op(x) == Op::ControlBarrier; };
  const std::vector<Value> barriers = find_all(shader.function, is_barrier);
  if (target.simd_width == 0 || barriers.empty()) return;
  if (shader.interface.invocations() <= target.simd_width) {
    // A single thread has no other to conflict with.
    for (Value barrier : barriers) shader.function.erase(barrier);
    return;
  }
  BarrierRemoval(shader, target).run();
}

}  // namespace genvk::ir
