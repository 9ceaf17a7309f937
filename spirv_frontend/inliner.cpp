// Translates a function's blocks, once for each call: branches, switches, phis, returns and calls.
// All other instructions go to translate_instruction().
//
// Blocks are visited in FlowGraph's order, so each block comes after all its predecessors, back
// edges aside. Each branch is reported to the Structurizer, which decides where in the IR's nested
// If and Loop the next block goes. A branch on a constant reports only the edge taken, and a block
// that no edge leads to is skipped. The dominator tree is built on the way, for Context to check
// uses against: a block's immediate dominator is the common ancestor of its predecessors.
//
// SPIR-V's edges do not survive structurizing, so a phi becomes a variable, which the optimizer
// promotes to SSA again. The stores are inserted at the ends of predecessors that are already
// translated. Those for a back edge are added when its loop closes.
//
//   %a:  OpBranch %c                   a: ...; v = %x
//   %b:  OpBranch %c                   b: ...; v = %y
//   %c:  %p = OpPhi %x %a %y %b        c: %p = v
//
// The result of a function with several OpReturnValue is a variable in the same way.
//
// A branch to one of several entries of a loop stores its target's position in a variable, and goes
// to the loop's dispatcher, which switches on that variable.

#include "spirv_frontend/inliner.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/memory/aggregates.h"
#include "spirv_frontend/ops/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
using Label = Structurizer::Label;

/// The work charged for a block: about the dwords that the structurizer and the dominator tree keep
/// for it.
constexpr uint64_t kWorkPerBlock = 32;
/// Up to this many literals, a switch's default is the negation of its cases' comparisons.
constexpr size_t kMaxSharedComparisons = 16;

ir::UnrollHint unroll_hint(const Block& header) {
  if (header.loop_hints == nullptr) return ir::UnrollHint::None;
  const Instruction& loop_merge = *header.loop_hints;
  if (has_any(loop_merge[2], spv::LoopControlMask::DontUnroll)) return ir::UnrollHint::DontUnroll;
  if (has_any(loop_merge[2], spv::LoopControlMask::Unroll)) return ir::UnrollHint::Unroll;
  return ir::UnrollHint::None;
}

void translate_call(Context& context, const Instruction& instruction) {
  Object result = inline_function(context, instruction[0], instruction.from(1));
  require(result.type->matches(context.type(instruction.type)), "its result has the wrong type");
  if (context.kernel != nullptr) result.type = &context.type(instruction.type);
  context.define(instruction.result, result);
}

/// Translates one inlined copy of a function. A "position" is an index in FlowGraph::blocks().
class Inliner {
 public:
  Inliner(Context& context, const FlowGraph& graph, const Type& return_type)
      : context_(context),
        flow_(context.flow),
        graph_(graph),
        return_type_(return_type),
        states_(graph.blocks().size()) {}

  Object run() {
    const Tree::Node caller = context_.block;
    call_ = flow_.enter_function();
    context_.spend(kWorkPerBlock * states_.size());
    for (uint32_t i = 0; i < states_.size(); ++i) {
      states_[i].label = flow_.add_label(graph_.blocks()[i].loop_depth);
    }
    flow_.jump(add_edge(0));
    for (uint32_t position = 0; position < states_.size(); ++position) {
      translate_block(position);
      while (!loops_.empty() && loops_.back().end == position + 1) close_loop();
    }
    flow_.leave_function(call_);
    context_.block = caller;
    return returned_object();
  }

 private:
  struct BlockState {
    Label label = 0;
    /// The common dominator of the predecessors seen so far.
    std::optional<Tree::Node> dominator;
    /// The number of edges to the block seen so far.
    uint32_t predecessors = 0;
    /// The location just before the block's terminator. Empty until the block is translated.
    std::optional<Location> end;
  };

  /// The condition under which a switch branches to one of its targets.
  struct Case {
    Value selector;
    std::vector<uint64_t> literals;
    /// Set only for the default target: whether the selector matches no other target's literal.
    Value is_default;
    /// For a deferred case, the region that the switch is in.
    Structurizer::Region region = Tree::kRoot;
  };

  struct Phi {
    const Instruction* instruction = nullptr;
    uint32_t variable = 0;
    /// The position of its block.
    uint32_t position = 0;
  };

  /// A loop that is being translated: its positions from `header` up to `end`, the region around
  /// it, and the phis of its header or of its dispatcher's entries.
  struct OpenLoop {
    uint32_t header = 0;
    uint32_t end = 0;
    Structurizer::Region outside = Tree::kRoot;
    std::vector<Phi> phis;
  };

  /// An OpReturnValue.
  struct Return {
    Id value = 0;
    Location location;
  };

  void translate_block(uint32_t position) {
    const Block& block = graph_.blocks()[position];
    BlockState& state = states_[position];
    if (block.entries.empty()) context_.instruction = &context_.module.definition(block.label);
    // If a switch deferred its test for this block, the test goes here.
    if (const auto deferred = deferred_cases_.extract(position)) {
      flow_.resume(deferred.mapped().region);
      flow_.jump_if(condition_of(deferred.mapped()), state.label);
      flow_.stop();
    }
    if (!flow_.begin_block(state.label, block.is_merge)) return;
    const Structurizer::Region outside_loop =
        block.dispatcher ? loops_.back().outside : flow_.region();
    if (block.merge != nullptr) flow_.set_continuation(label_of((*block.merge)[0]));
    context_.block = context_.dominators.add(*state.dominator);
    if (block.loop_end != 0) {
      // From here on, a branch to the header is a back edge.
      state.label = flow_.open_loop(unroll_hint(block));
      loops_.push_back({position, block.loop_end, outside_loop});
    }
    if (!block.entries.empty()) return dispatch(block);

    std::span<const Instruction> rest = block.body;
    for (; !rest.empty() && rest[0].op == OpPhi; rest = rest.subspan(1)) {
      translate_phi(rest[0], position, outside_loop);
    }
    for (const Instruction& instruction : rest) {
      context_.begin_instruction(instruction);
      if (instruction.op == OpFunctionCall) {
        translate_call(context_, instruction);
      } else if (context_.kernel == nullptr ||
                 !translate_kernel_instruction(context_, instruction)) {
        translate_instruction(context_, instruction);
      }
    }
    state.end = context_.here();
    translate_terminator(*block.terminator, position);
  }

  uint32_t entry_variable() {
    std::vector<ir::Variable>& variables = context_.shader.variables;
    if (!entry_variable_) {
      entry_variable_ = variables.size();
      variables.push_back({.size = 4});
    }
    return *entry_variable_;
  }

  void dispatch(const Block& dispatcher) {
    ir::Builder& b = context_.builder;
    const Value target = b.emit(Op::LoadVariable, ir::Type::B32, {b.u32(0)}, entry_variable());
    for (const uint32_t entry : dispatcher.entries) {
      flow_.jump_if(b(Op::IEq, target, b.u32(entry)), add_edge_directly(entry));
    }
    flow_.stop();
  }

  /// If the target has a dispatcher, tells it that the lanes where `condition()` holds want that
  /// target. The other lanes must keep what another edge of the same terminator has stored.
  void announce_target(uint32_t target, const auto& condition) {
    if (!graph_.blocks()[target].dispatcher) return;
    ir::Builder& b = context_.builder;
    const Value other = b.emit(Op::LoadVariable, ir::Type::B32, {b.u32(0)}, entry_variable());
    const Value chosen = b(Op::Select, condition(), b.u32(target), other);
    b.emit(Op::StoreVariable, ir::Type::Void, {b.u32(0), chosen}, entry_variable());
  }

  void jump_to(uint32_t target) {
    announce_target(target, [&] { return context_.builder.boolean(true); });
    flow_.jump(add_edge(target));
  }

  /// Creates the phi's variable, stores to it in the forward predecessors, and loads it. `region`
  /// lies outside the loop that the block heads, if it heads one.
  void translate_phi(const Instruction& instruction, uint32_t position,
                     Structurizer::Region region) {
    context_.instruction = &instruction;
    const Type& type = context_.type(instruction.type);
    const Block& block = graph_.blocks()[position];
    const Phi phi{&instruction, context_.add_local_variable(type, region), position};
    require(write_phi(phi, 0, position) >= states_[position].predecessors || block.dispatcher,
            "it lacks a value for one of its block's predecessors");
    const bool is_in_header = block.loop_end != 0 || block.dispatcher;
    if (is_in_header) loops_.back().phis.push_back(phi);
    context_.define(instruction.result, load_variable(context_, phi.variable, type, is_in_header));
  }

  /// Stores the phi's incoming values in the translated predecessors whose positions run from
  /// `first` up to `end`. Returns the number of stores.
  uint32_t write_phi(const Phi& phi, uint32_t first, uint32_t end) {
    const Instruction& instruction = *phi.instruction;
    context_.instruction = &instruction;
    context_.spend(instruction.size());
    std::vector<std::pair<uint32_t, Id>> incoming;
    for (uint32_t i = 0; i < instruction.size(); i += 2) {
      const uint32_t parent = graph_.position_of(instruction[i + 1]);
      if (parent >= first && parent < end && states_[parent].end) {
        incoming.emplace_back(parent, instruction[i]);
      }
    }
    // A block that a constant branch leads to, and that emits nothing, ends at the same point as
    // its predecessor. A store goes before those already at its point, so later blocks go first.
    std::ranges::sort(incoming, std::greater());
    for (const auto& [parent, value] : incoming) {
      write_at(*states_[parent].end, phi.variable, value, context_.type(instruction.type));
    }
    return incoming.size();
  }

  /// Inserts `variable = value` at an earlier location.
  void write_at(const Location& location, uint32_t variable, Id value, const Type& type) {
    ir::Builder there = flow_.builder_at(location.point);
    const Object object = checked(value, context_.object_at(value, location, there), type);
    store_variable(context_, there, location.point.region, variable, object);
  }

  void close_loop() {
    const OpenLoop& loop = loops_.back();
    for (const Phi& phi : loop.phis) write_phi(phi, phi.position, loop.end);
    context_.instruction = graph_.blocks()[loop.header].merge;
    flow_.close_loop();
    loops_.pop_back();
  }

  /// Records an edge from the current block, and returns the label to jump to.
  Label add_edge(uint32_t position) {
    return add_edge_directly(graph_.blocks()[position].dispatcher.value_or(position));
  }

  Label add_edge_directly(uint32_t position) {
    BlockState& target = states_[position];
    const Tree::Node from = context_.block;
    target.dominator = context_.dominators.common_ancestor(target.dominator.value_or(from), from);
    ++target.predecessors;
    return target.label;
  }

  Label label_of(Id label) const { return states_[graph_.position_of(label)].label; }

  void translate_terminator(const Instruction& instruction, uint32_t position) {
    context_.begin_instruction(instruction);
    switch (instruction.op) {
      case OpBranch: return jump_to(graph_.position_of(instruction[0]));
      case OpBranchConditional: return translate_branch(instruction, position);
      case OpSwitch: return translate_switch(instruction, position);
      case OpReturn:
        require(return_type_.kind == Kind::Void, "its function must return a value");
        return flow_.jump(call_.exit);
      case OpReturnValue:
        context_.value(instruction[0], return_type_);
        returns_.push_back({instruction[0], context_.here()});
        return flow_.jump(call_.exit);
      case OpUnreachable: return flow_.stop();
      default: fail("it is not allowed in a compute shader");
    }
  }

  void translate_branch(const Instruction& instruction, uint32_t position) {
    const Value condition = context_.scalar(instruction[0], Kind::Bool);
    const std::optional<uint64_t> known = context_.as_constant(condition);
    if (known || instruction[1] == instruction[2]) {
      return jump_to(graph_.position_of(instruction[known == 0 ? 2 : 1]));
    }
    const uint32_t first = graph_.position_of(instruction[1]);
    const uint32_t second = graph_.position_of(instruction[2]);
    announce_target(first, [&] { return context_.builder.boolean(true); });
    announce_target(second, [&] { return context_.builder(Op::Not, condition); });
    // A conditional break or continue needs no merge instruction. The target that is not a merge
    // block or a continue target is then the code that follows it in the source.
    const std::span<const Block> blocks = graph_.blocks();
    if (context_.kernel != nullptr) {
      // With no merge instructions at all, the later target is taken for that code.
      flow_.set_continuation(states_[std::max(first, second)].label);
    } else if (blocks[position].merge == nullptr &&
               blocks[first].is_merge != blocks[second].is_merge) {
      flow_.set_continuation(states_[blocks[first].is_merge ? second : first].label);
    }
    const Label if_true = add_edge(first);
    flow_.branch(condition, if_true, add_edge(second));
  }

  Value condition_of(const Case& choice) {
    ir::Builder& b = context_.builder;
    Value condition = choice.is_default ? choice.is_default : b.boolean(false);
    for (const uint64_t literal : choice.literals) {
      const Value constant = b.constant(context_.type_of(choice.selector), literal);
      condition = b(Op::Or, condition, b(Op::IEq, choice.selector, constant));
    }
    return condition;
  }

  /// Builds the condition of a switch's default.
  Value matches_none(Value selector, std::vector<uint64_t> literals) {
    ir::Builder& b = context_.builder;
    if (literals.size() <= kMaxSharedComparisons) {
      return b(Op::Not, condition_of({selector, std::move(literals)}));
    }
    // min(1, selector ^ literal, ...) is 0 exactly if a literal matches. It shares no comparison
    // with the cases, so it does not keep all of their results live.
    const ir::Type type = context_.type_of(selector);
    Value min_difference = b.constant(type, 1);
    for (const uint64_t literal : literals) {
      min_difference = b(Op::UMin, min_difference, b(Op::Xor, selector, b.constant(type, literal)));
    }
    return b(Op::INe, min_difference, b.constant(type, 0));
  }

  /// Groups a switch's literals by the position of their target.
  std::map<uint32_t, Case> read_cases(const Instruction& instruction) {
    const Value selector = context_.scalar(instruction[0], Kind::Int);
    const uint32_t words = switch_literal_words(context_.module, instruction);
    std::map<uint32_t, Case> cases;
    std::vector<uint64_t> literals;
    for (uint32_t i = 2; i < instruction.size(); i += words + 1) {
      const Id label = instruction[i + words];
      if (label == instruction[1]) continue;
      literals.push_back(instruction[i] | (words == 2 ? uint64_t{instruction[i + 1]} << 32 : 0));
      Case& choice = cases[graph_.position_of(label)];
      choice.selector = selector;
      choice.literals.push_back(literals.back());
    }
    cases[graph_.position_of(instruction[1])].is_default = matches_none(selector, literals);
    return cases;
  }

  /// Turns a switch into one If for each target. The test for a case with a body of its own is
  /// deferred until just before that body, so that neither the tests nor the flags of fall-throughs
  /// are all live at once. A constant selector becomes a plain jump.
  void translate_switch(const Instruction& instruction, uint32_t position) {
    const std::span<const Block> blocks = graph_.blocks();
    std::optional<uint32_t> taken;
    for (auto& [target, choice] : read_cases(instruction)) {
      const Value tested = choice.is_default ? choice.is_default : choice.selector;
      if (context_.as_constant(tested)) {
        if (context_.as_constant(condition_of(choice)) == 1) taken = target;
      } else if (target > position && !blocks[target].is_merge && blocks[position].loop_end == 0 &&
                 blocks[target].loop_depth == blocks[position].loop_depth &&
                 !deferred_cases_.contains(target)) {
        add_edge(target);
        choice.region = flow_.suspend();
        deferred_cases_.emplace(target, std::move(choice));
      } else {
        const Value condition = condition_of(choice);
        announce_target(target, [&] { return condition; });
        flow_.jump_if(condition, add_edge(target));
      }
    }
    return taken ? jump_to(*taken) : flow_.stop();
  }

  /// The function's result, as the code after the call sees it.
  Object returned_object() {
    if (returns_.empty()) return {&return_type_, context_.undefined(return_type_)};
    if (returns_.size() == 1) {
      // The value must dominate the return in the SPIR-V, but is used after the call in the IR.
      const Location location{returns_[0].location.block, flow_.here()};
      return context_.object_at(returns_[0].value, location, context_.builder);
    }
    const uint32_t variable = context_.add_local_variable(return_type_, flow_.region());
    for (const Return& exit : returns_) write_at(exit.location, variable, exit.value, return_type_);
    return load_variable(context_, variable, return_type_, false);
  }

  Context& context_;
  Structurizer& flow_;
  const FlowGraph& graph_;
  const Type& return_type_;
  Structurizer::Call call_;
  std::vector<BlockState> states_;
  std::vector<OpenLoop> loops_;
  std::vector<Return> returns_;
  /// The switch cases whose tests are not yet emitted, by the position of their target.
  std::map<uint32_t, Case> deferred_cases_;
  /// The variable that dispatchers switch on, once there is one.
  std::optional<uint32_t> entry_variable_;
};

}  // namespace

Object inline_function(Context& context, Id function, std::span<const Id> arguments) {
  require(std::ranges::find(context.call_stack, function) == context.call_stack.end(),
          "recursion is not allowed");
  require_within(context.call_stack.size() + 1, limit::kCallDepth, "nested calls");
  const FlowGraph& graph =
      context.flow_graphs.try_emplace(function, context.module, function).first->second;
  require(arguments.size() == graph.parameters().size(), "the number of arguments is wrong");
  for (uint32_t i = 0; i < arguments.size(); ++i) {
    const Instruction& parameter = graph.parameters()[i];
    const Object argument = context.value(arguments[i], context.type(parameter.type));
    context.define(parameter.result, context.kernel != nullptr
                                         ? pass_argument(context, parameter, argument)
                                         : argument);
  }

  const Instruction* call = context.instruction;
  context.call_stack.push_back(function);
  const Object result =
      Inliner(context, graph, context.type(context.module.definition(function).type)).run();
  context.call_stack.pop_back();
  context.instruction = call;
  return result;
}

}  // namespace genvk::spirv
