// `loop { test; break_if c; body }` becomes `test; if !c { loop { body; test; break_if c } }`.
// The hardware's `while` then both tests and jumps, which saves an instruction in each iteration.

#include <array>

#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/optimize/loop_body.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kLongestTest = 8;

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
    const std::vector<Value> at_end = outcomes(test);

    b_.set_position(loop);
    body_.enter_first_iteration();
    for (Value value : test) body_.copy(b_, value);
    const std::vector<Value> at_start = outcomes(test);
    guard(body_.copy_of(function_.operand(exit, 0)), std::span(at_start).subspan(test.size()),
          std::span(at_end).subspan(test.size()));

    // What the body takes from the test now comes round the loop.
    function_.erase(exit);
    carried_.clear();
    for (size_t i = 0; i < test.size(); ++i) {
      if (function_.type(test[i]) == Type::Void) continue;
      carried_.emplace_back(
          test[i],
          function_.insert(function_.next(loop), {.op = Op::Phi, .type = function_.type(test[i])},
                           std::array{at_start[i], at_end[i]}));
    }
    for (const auto& [value, phi] : carried_) function_.replace_uses(value, phi);
    for (size_t i = test.size(); i-- > 0;) function_.erase(test[i]);
  }

 private:
  bool can_rotate() const {
    if (body_.exits().empty() || function_.op(function_.previous(body_.end())) == Op::BreakIf)
      return false;
    uint32_t length = 0;
    for (Value value : body_.instructions()) {
      if (value == body_.exits().front().break_if) return true;
      if (has(function_.op(value), kMarker) || function_[value].components > 1) return false;
      if (++length > kLongestTest) return false;
    }
    return false;
  }

  /// In the current copy: the values of the test, and then what its exit gives each exit phi.
  std::vector<Value> outcomes(std::span<const Value> test) const {
    std::vector<Value> values;
    for (Value value : test) values.push_back(body_.copy_of(value));
    for (Value phi : function_.phis(body_.end()))
      values.push_back(body_.copy_of(function_.operand(phi, 0)));
    return values;
  }

  /// Wraps the loop in an If, and makes the first exit the last.
  void guard(Value skips, std::span<const Value> at_start, std::span<const Value> at_end) {
    b_.emit(Op::If, Type::Void, {negate_condition(b_, skips)});
    b_.set_position(function_.after_phis(body_.end()));
    b_.emit(Op::Else, Type::Void);
    b_.emit(Op::EndIf, Type::Void);
    size_t outcome = 0;
    std::vector<Value> operands;
    for (Value phi : function_.phis(body_.end())) {
      operands.assign(function_.operands(phi).begin() + 1, function_.operands(phi).end());
      operands.push_back(at_end[outcome]);
      function_.set_operands(phi, operands);
      const Value joined = b_.emit(Op::Phi, function_.type(phi), {{}, at_start[outcome++]});
      function_.replace_uses(phi, joined);
      function_.set_operand(joined, 0, phi);
    }
  }

  Function& function_;
  LoopBody body_;
  Builder b_;
  std::vector<std::pair<Value, Value>> carried_;
};

}  // namespace

void rotate_loops(Shader& shader, const Target& /*target*/) {
  const std::vector<Value> loops = loops_inside_out(shader.function);
  if (loops.empty()) return;
  Rotation rotation(shader.function);
  for (Value loop : loops) rotation.run(loop);
}

}  // namespace genvk::ir
