// Walks a function's blocks: inlining, branches, phis and returns.

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "spirv_frontend/aggregates.h"
#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
using Label = Structurizer::Label;

/// About the dwords that a block leaves behind in the structurizer and the dominator tree.
constexpr uint64_t kWorkPerBlock = 32;
/// The default of a switch with up to this many literals reuses the comparisons of the cases.
constexpr size_t kMostSharedComparisons = 16;

ir::UnrollHint unroll_hint(const Instruction& loop_merge) {
  if (has_any(loop_merge[2], spv::LoopControlMask::DontUnroll)) return ir::UnrollHint::DontUnroll;
  if (has_any(loop_merge[2], spv::LoopControlMask::Unroll)) return ir::UnrollHint::Unroll;
  return ir::UnrollHint::None;
}

/// One inlined copy of a function. Blocks that a constant condition rules out are skipped.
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
      states_[i].label = flow_.add_label(graph_.blocks()[i].loops);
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
    /// The nearest block that dominates every branch to it so far.
    std::optional<Tree::Node> dominator;
    uint32_t predecessors = 0;
    /// The place before its terminator, once it is translated.
    std::optional<Place> end;
  };

  /// The ways from a switch to one of its targets.
  struct Case {
    Value selector;
    std::vector<uint64_t> literals;
    /// For the default, whether no literal matches.
    Value is_default;
    Structurizer::Region region = Tree::kRoot;
  };

  struct Phi {
    const Instruction* instruction = nullptr;
    uint32_t variable = 0;
  };

  struct OpenLoop {
    uint32_t header = 0;
    uint32_t end = 0;
    std::vector<Phi> phis;
  };

  struct Return {
    Id value = 0;
    Place place;
  };

  void translate_block(uint32_t position) {
    const Block& block = graph_.blocks()[position];
    BlockState& state = states_[position];
    context_.instruction = &context_.module.definition(block.label);
    if (const auto waiting = cases_.extract(position)) {
      flow_.resume(waiting.mapped().region);
      flow_.jump_if(condition_of(waiting.mapped()), state.label);
      flow_.stop();
    }
    if (!flow_.arrive(state.label, block.is_merge)) return;
    const Structurizer::Region outside_loop = flow_.region();
    if (block.merge != nullptr) flow_.set_sequel(label_of((*block.merge)[0]));
    context_.block = context_.dominators.add(*state.dominator);
    if (block.loop_end != 0) {
      state.label = flow_.open_loop(unroll_hint(*block.merge));
      loops_.push_back({position, block.loop_end});
    }

    std::span<const Instruction> rest = block.body;
    for (; !rest.empty() && rest[0].op == OpPhi; rest = rest.subspan(1)) {
      translate_phi(rest[0], position, outside_loop);
    }
    for (const Instruction& instruction : rest) translate_instruction(context_, instruction);
    state.end = context_.here();
    translate_terminator(*block.terminator, position);
  }

  /// A phi is a variable that each predecessor writes before it branches.
  void translate_phi(const Instruction& instruction, uint32_t position,
                     Structurizer::Region region) {
    context_.instruction = &instruction;
    const Type& type = context_.type(instruction.type);
    const Phi phi{&instruction, context_.add_local_variable(type, region)};
    require(write_phi(phi, 0, position) >= states_[position].predecessors,
            "it lacks a value for one of its block's predecessors");
    const bool is_in_header = graph_.blocks()[position].loop_end != 0;
    if (is_in_header) loops_.back().phis.push_back(phi);
    context_.define(instruction.result, load_variable(context_, phi.variable, type, is_in_header));
  }

  /// Writes the phi in its parents from position `first` up to `end`, and counts them.
  uint32_t write_phi(const Phi& phi, uint32_t first, uint32_t end) {
    const Instruction& instruction = *phi.instruction;
    context_.instruction = &instruction;
    context_.spend(instruction.size());
    uint32_t written = 0;
    for (uint32_t i = 0; i < instruction.size(); i += 2) {
      const uint32_t parent = graph_.position_of(instruction[i + 1]);
      if (parent < first || parent >= end || !states_[parent].end) continue;
      write_at(*states_[parent].end, phi.variable, instruction[i], context_.type(instruction.type));
      ++written;
    }
    return written;
  }

  void write_at(const Place& place, uint32_t variable, Id value, const Type& type) {
    ir::Builder there = flow_.builder_at(place.point);
    const Object object = context_.object_at(value, place, there);
    if (!object.type->matches(type)) fail("%{} has the wrong type", value);
    store_variable(context_, there, place.point.region, variable, object);
  }

  void close_loop() {
    const OpenLoop& loop = loops_.back();
    for (const Phi& phi : loop.phis) write_phi(phi, loop.header, loop.end);
    context_.instruction = graph_.blocks()[loop.header].merge;
    flow_.close_loop();
    loops_.pop_back();
  }

  /// Notes a branch from the current block, and gives the label to jump to.
  Label add_edge(uint32_t position) {
    BlockState& target = states_[position];
    const Tree::Node from = context_.block;
    target.dominator = context_.dominators.common_ancestor(target.dominator.value_or(from), from);
    ++target.predecessors;
    return target.label;
  }

  Label label_of(Id label) const { return states_[graph_.position_of(label)].label; }
  Label edge_to(Id label) { return add_edge(graph_.position_of(label)); }

  void translate_terminator(const Instruction& instruction, uint32_t position) {
    context_.instruction = &instruction;
    context_.spend(instruction.size() + 1);
    context_.builder.set_line(instruction.line);
    context_.builder.set_flags(0);
    switch (instruction.op) {
      case OpBranch: return flow_.jump(edge_to(instruction[0]));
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
      return flow_.jump(edge_to(instruction[known == 0 ? 2 : 1]));
    }
    // A conditional break or continue needs no merge instruction. Its other target is the sequel.
    const auto is_merge = [&](Id label) {
      return graph_.blocks()[graph_.position_of(label)].is_merge;
    };
    if (graph_.blocks()[position].merge == nullptr &&
        is_merge(instruction[1]) != is_merge(instruction[2])) {
      flow_.set_sequel(label_of(instruction[is_merge(instruction[1]) ? 2 : 1]));
    }
    const Label if_true = edge_to(instruction[1]);
    flow_.branch(condition, if_true, edge_to(instruction[2]));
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

  Value matches_none(Value selector, std::vector<uint64_t> literals) {
    ir::Builder& b = context_.builder;
    if (literals.size() <= kMostSharedComparisons) {
      return b(Op::Not, condition_of({selector, std::move(literals)}));
    }
    // A minimum of differences shares nothing with the cases, so it keeps no test of theirs live.
    const ir::Type type = context_.type_of(selector);
    Value nearest = b.constant(type, 1);
    for (const uint64_t literal : literals) {
      nearest = b(Op::UMin, nearest, b(Op::Xor, selector, b.constant(type, literal)));
    }
    return b(Op::INe, nearest, b.constant(type, 0));
  }

  /// The cases by the positions of their targets.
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

  /// A case with a body is tested just before that body, so that neither the tests nor the flags of
  /// fall-throughs are live all at once.
  void translate_switch(const Instruction& instruction, uint32_t position) {
    const std::span<const Block> blocks = graph_.blocks();
    std::optional<uint32_t> certain;
    for (auto& [target, choice] : read_cases(instruction)) {
      const Value tested = choice.is_default ? choice.is_default : choice.selector;
      if (context_.as_constant(tested)) {
        if (context_.as_constant(condition_of(choice)) == 1) certain = target;
      } else if (target > position && !blocks[target].is_merge && blocks[position].loop_end == 0 &&
                 blocks[target].loops == blocks[position].loops && !cases_.contains(target)) {
        add_edge(target);
        choice.region = flow_.suspend();
        cases_.emplace(target, std::move(choice));
      } else {
        flow_.jump_if(condition_of(choice), add_edge(target));
      }
    }
    return certain ? flow_.jump(add_edge(*certain)) : flow_.stop();
  }

  Object returned_object() {
    if (returns_.empty()) return {&return_type_, undefined_value(context_, return_type_)};
    if (returns_.size() == 1) {
      // The value has to dominate the return, and be fetched for the caller's place in the IR.
      const Place place{returns_[0].place.block, flow_.here()};
      return context_.object_at(returns_[0].value, place, context_.builder);
    }
    const uint32_t variable = context_.add_local_variable(return_type_, flow_.region());
    for (const Return& exit : returns_) write_at(exit.place, variable, exit.value, return_type_);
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
  /// The cases that wait for their targets, by the positions of those.
  std::map<uint32_t, Case> cases_;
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
    context.define(parameter.result, context.value(arguments[i], context.type(parameter.type)));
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
