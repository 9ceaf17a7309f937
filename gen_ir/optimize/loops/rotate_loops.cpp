// Loop rotation (loop inversion): turns a loop that tests at the top into one that tests at the
// bottom. The hardware's `while` then both tests and jumps, which saves an instruction in each
// iteration.
//
//   loop { test; break_if c; body }   =>   test; if (!c) { loop { body; test; break_if c } }
//
// The test, which is everything before the first exit, is copied twice: before the loop and at its
// end. Each value of the original test becomes a header phi of its two copies, so the body sees
// what it saw before. Each exit phi is joined, after the new If, with its value for zero
// iterations.

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/loops/loop_body.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kMaxTestInstructions = 8;

class Rotation {
 public:
  explicit Rotation(Function& function) : function_(function), body_(function), b_(function) {}

  void run(Value loop) {
    body_.read(loop);
    if (!can_rotate()) return;
    body_.close();
    const Value exit = body_.exits().front().break_if;
    const auto test =
        std::span(body_.instructions()).first(body_.position(exit) - body_.phis().size());

    b_.set_position(body_.end());
    body_.enter_next_iteration();
    for (Value value : test) body_.copy(b_, value);
    body_.copy(b_, exit);
    const std::vector<Value> at_end = copied_values(test);

    b_.set_position(loop);
    body_.enter_first_iteration();
    for (Value value : test) body_.copy(b_, value);
    const std::vector<Value> at_start = copied_values(test);
    add_guard(body_.copy_of(function_.operand(exit, 0)), std::span(at_start).subspan(test.size()),
              std::span(at_end).subspan(test.size()));

    // The values of the test now reach the body through header phis.
    function_.erase(exit);
    std::vector<std::pair<Value, Value>> replacements;
    for (size_t i = 0; i < test.size(); ++i) {
      if (function_.type(test[i]) == Type::Void) continue;
      replacements.emplace_back(
          test[i],
          function_.insert(function_.next(loop), {.op = Op::Phi, .type = function_.type(test[i])},
                           std::array{at_start[i], at_end[i]}));
    }
    for (const auto& [value, phi] : replacements) function_.replace_uses(value, phi);
    for (size_t i = test.size(); i-- > 0;) function_.erase(test[i]);
  }

 private:
  /// The loop must not end in a test already, and its first exit must follow a short run of scalar
  /// instructions with no control flow.
  bool can_rotate() const {
    if (body_.exits().empty() || function_.op(function_.previous(body_.end())) == Op::BreakIf)
      return false;
    uint32_t length = 0;
    for (Value value : body_.instructions()) {
      if (value == body_.exits().front().break_if) return true;
      if (has(function_.op(value), kMarker) || function_[value].components > 1) return false;
      if (++length > kMaxTestInstructions) return false;
    }
    return false;
  }

  /// The current copy's values: those of the test, and then the first exit's operand of each exit
  /// phi.
  std::vector<Value> copied_values(std::span<const Value> test) const {
    std::vector<Value> values;
    for (Value value : test) values.push_back(body_.copy_of(value));
    for (Value phi : function_.phis(body_.end()))
      values.push_back(body_.copy_of(function_.operand(phi, 0)));
    return values;
  }

  /// Wraps the loop in `if (!skips)`. In each exit phi, the first exit's operand becomes the last.
  void add_guard(Value skips, std::span<const Value> at_start, std::span<const Value> at_end) {
    b_.begin_if(negate_condition(b_, skips));
    b_.set_position(function_.after_phis(body_.end()));
    b_.end_if_without_else();
    size_t index = 0;
    std::vector<Value> operands;
    for (Value phi : function_.phis(body_.end())) {
      operands.assign(function_.operands(phi).begin() + 1, function_.operands(phi).end());
      operands.push_back(at_end[index]);
      function_.set_operands(phi, operands);
      const Value joined = b_.emit(Op::Phi, function_.type(phi), {{}, at_start[index++]});
      function_.replace_uses(phi, joined);
      function_.set_operand(joined, 0, phi);
    }
  }

  Function& function_;
  LoopBody body_;
  Builder b_;
};

}  // namespace

void rotate_loops(Shader& shader, const Target& /*target*/) {
  const std::vector<Value> loops = loops_inside_out(shader.function);
  if (loops.empty()) return;
  Rotation rotation(shader.function);
  for (Value loop : loops) rotation.run(loop);
}

}  // namespace genvk::ir
