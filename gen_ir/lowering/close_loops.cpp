// A uniform value lives in one scalar register, which later iterations overwrite for all lanes.
// A lane that has left the loop needs a copy of its own, and an exit phi is that copy.

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

class LoopCloser {
 public:
  explicit LoopCloser(Function& function)
      : function_(function),
        uniformity_(function),
        structure_(uniformity_.structure()),
        break_counts_(function),
        loops_left_(function) {}

  void run() {
    for (Value value : function_) {
      if (function_.op(value) == Op::BreakIf) ++break_counts_[structure_.loop_of(value)];
      if (function_.op(value) != Op::EndLoop) continue;
      for (Value phi : function_.phis(value)) loops_left_[phi] = structure_.partner(value);
    }
    for (Value value : function_) {
      if (structure_.loop_of(value) && uniformity_.is_uniform(value)) close(value);
    }
  }

 private:
  /// The phi of the innermost divergent loop is varying, so it may leave the outer ones as it is.
  void close(Value value) {
    Value loop = structure_.loop_of(value);
    while (loop && uniformity_.is_uniform(loop)) loop = structure_.loop_of(loop);
    if (!loop) return;
    escaping_.clear();
    for (Use use : function_.uses(value)) {
      if (!structure_.contains(loop, use.user) && loops_left_.get(use.user) != loop) {
        escaping_.push_back(use);
      }
    }
    if (escaping_.empty()) return;
    const std::vector<Value> operands(break_counts_[loop], value);
    const Value phi = function_.insert(function_.next(structure_.partner(loop)),
                                       {.op = Op::Phi, .type = function_.type(value)}, operands);
    for (Use use : escaping_) function_.set_operand(use.user, use.index, phi);
  }

  Function& function_;
  const Uniformity uniformity_;
  const Structure& structure_;
  ValueMap<uint32_t> break_counts_;
  ValueMap<Value> loops_left_;  // For each exit phi.
  std::vector<Use> escaping_;
};

}  // namespace

void close_loops(Shader& shader, const Target& /*target*/) {
  Function& function = shader.function;
  bool has_loop = false;
  for (Value value : function) {
    has_loop |= function.op(value) == Op::Loop;
    // No phi can carry a vector, so its components are taken out where it is made.
    if (function.op(value) == Op::Extract) keep_beside_vector(function, value);
  }
  if (has_loop) LoopCloser(function).run();
}

}  // namespace genvk::ir
