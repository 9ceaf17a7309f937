// The main scalar optimizer: constant folding, algebraic rewriting, and dominator-based value
// numbering with redundant-load elimination, all in one forward walk.
//
// Each instruction in turn is folded, rewritten by the rules of algebra.h, replaced by a constant
// if its range has one value, and looked up among the values that dominate it. After a rewrite, the
// walk resumes at the first new instruction. The invariant is that everything before the walk's
// position is simplified, so one pass is enough for all but what flows along a back edge.
//
// Memory is versioned. Each address space has an "epoch", a number that is replaced by a fresh one
// wherever that memory may change. Two loads are equal only if their epochs are:
//
//   a = load_shared p;  store_buffer q, a;  b = load_shared p;  barrier;  c = load_shared p
//
// Here `b` becomes `a`, and `c` stays. The set of active lanes has an epoch too, for subgroup
// operations and phis, which ends at every marker.
//
// The walk also forwards the latest store to a load of the same address, and replaces a condition
// by true or false inside the arms of an If that tests it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "gen_ir/analysis/clobbers.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/algebra.h"
#include "gen_ir/optimize/values/value_table.h"

namespace genvk::ir {

namespace {

class Simplifier {
 public:
  Simplifier(Shader& shader, const Target& target) : shader_(shader), target_(target) {}

  void run() {
    for (Value value = function_.first(); value;) {
      const Value before = function_.previous(value);
      const Value replacement = visit(value);
      Value resume = function_.next(replacement ? before : value);
      if (replacement) replace(value, replacement);
      while (function_.is_erased(resume)) resume = function_.next(resume);
      value = resume;
    }
  }

 private:
  /// The current epochs, indexed by Space. The entry of Space::None is for the set of active lanes.
  /// The last entry is for kUnwritten loads.
  using Epochs = std::array<uint32_t, 5>;
  struct Construct {
    Value marker;
    /// The epochs on entry to the construct. After an Else, those at the end of the then arm.
    Epochs epochs;
  };
  struct Facts {
    /// The epoch in which a load, a subgroup operation or a phi was computed.
    uint32_t epoch = 0;
    /// While this scope is open, a Bool is known to be `known_value`.
    uint32_t known_in : 31 = 0;
    uint32_t known_value : 1 = 0;
  };
  struct LastStore {
    Value store;
    uint32_t epoch = 0;
  };

  /// Returns the replacement of `value`, or null if it stays.
  Value visit(Value value) {
    const Op op = function_.op(value);
    if (op == Op::Phi) return visit_phi(value);
    if (has(op, kMarker) || (is_alu(op) && !converts(op)) || op == Op::Ballot)
      use_known_conditions(value);
    if (has(op, kMarker)) {
      cross_marker(value);
      return {};
    }
    if (has(op, kStore | kAtomic | kEffect) || function_[value].has_flag(kVolatile)) {
      apply_effect(value);
      return {};
    }
    if (!function_.has_uses(value)) return function_.undef(function_.type(value));
    builder_.stand_in_for(value);
    if (const Value rewritten = is_foldable(op) ? rewrite(value) : rewrite_other(value)) {
      return rewritten;
    }
    if (holds_integer(function_.type(value)) && !has(op, kFloat | kLoad)) {
      ranges_.update(value);
      const Range range = ranges_[value];
      if (range.min == range.max) return function_.constant(function_.type(value), range.min);
    }
    return find_equal(value);
  }

  /// Also erases the pure operands that lose their last use, so that the rules see true use counts.
  void replace(Value value, Value replacement) {
    function_.replace_uses(value, replacement);
    dead_.push_back(value);
    while (!dead_.empty()) {
      const Value dead = dead_.back();
      dead_.pop_back();
      if (function_.is_erased(dead) || function_.has_uses(dead)) continue;
      for (Value operand : function_.operands(dead)) {
        if (has(function_.op(operand), kPure)) dead_.push_back(operand);
      }
      function_.erase(dead);
    }
  }

  Value rewrite(Value value) {
    const Op op = function_.op(value);
    const Type type = function_.type(value);
    const auto operands = function_.operands(value);
    if (has(op, kCommutative) && function_.is_constant(operands[0])) {
      const Value constant = operands[0];
      function_.set_operand(value, 0, operands[1]);
      function_.set_operand(value, 1, constant);
    }
    if (const Value folded = fold(function_, function_[value], operands)) return folded;

    const Value y = operands.size() > 1 ? operands[1] : Value{};
    const Value z = operands.size() > 2 ? operands[2] : Value{};
    const Site site{shader_, target_, function_,   ranges_, builder_, value,
                    op,      type,    operands[0], y,       z,        function_.as_constant(y)};
    if (const Value chosen = fold_into_select(site)) return chosen;
    const bool is_wide = function_.type(site.x) == Type::B64;
    if (const Value narrowed = is_wide ? rewrite_wide(site) : Value{}) return narrowed;
    if (has(op, kFloat)) return rewrite_float(site);
    if (converts(op) || is_packing(op)) return rewrite_resize(site);
    if (type == Type::Bool || op == Op::Select) return rewrite_condition(site);
    const Value rewritten = rewrite_integer(site);
    return rewritten ? rewritten : reuse_sibling(site);
  }

  /// op(c ? a : b, k) = c ? op(a, k) : op(b, k), where a, b and k are constants.
  Value fold_into_select(const Site& s) {
    if (!s.is(s.x, Op::Select) || s.z || (s.y && !s.y_bits) || s.op == Op::Pack) return {};
    if (s.type != Type::Bool && !s.is_only_user_of(s.x)) return {};
    std::array choices{s.second(s.x), function_.operand(s.x, 2)};
    if (!function_.is_constant(choices[0]) || !function_.is_constant(choices[1])) return {};
    for (Value& choice : choices) {
      const std::array operands{choice, s.y};
      choice = builder_.emit(function_[s.value], std::span(operands).first(s.y ? 2 : 1));
    }
    return builder_(Op::Select, s.first(s.x), choices[0], choices[1]);
  }

  /// The rules for subgroup operations, Extracts and loads.
  Value rewrite_other(Value value) {
    const Op op = function_.op(value);
    if (op == Op::FirstLane && open_.empty()) return builder_.u32(0);
    if (function_.operands(value).empty()) return {};
    const Value x = function_.operand(value, 0);
    if ((op == Op::Extract || op == Op::Shuffle) && function_.is_literal(x)) return x;
    if (op == Op::Ballot && function_.is_constant(x, 0)) return builder_.u32(0);
    if (op == Op::Ballot && function_.is_constant(x, 1)) return lanes_known_active();
    if (op == Op::LoadConstant && function_.is_constant(x)) return read_constant_data(value);
    return has(op, kLoad) ? forward_store(value) : Value{};
  }

  /// The value of `ballot(true)` outside all control flow, where every lane that has an invocation
  /// is active. Null if the threads of the workgroup have different numbers of invocations.
  Value lanes_known_active() {
    const uint32_t invocations = shader_.interface.invocations();
    const uint32_t width = target_.simd_width;
    if (!open_.empty() || width == 0 || (invocations > width && invocations % width != 0))
      return {};
    return builder_.constant(Type::B32, (uint64_t{1} << std::min(width, invocations)) - 1);
  }

  /// Folds a load of constant data at a constant offset. Bytes past the end read as zero.
  Value read_constant_data(Value load) {
    const Instruction instruction = function_[load];
    const std::vector<uint8_t>& data = shader_.interface.constant_data;
    const uint32_t size = size_in_bytes(instruction.type);
    uint64_t offset = function_[function_.operand(load, 0)].immediate;
    std::array<Value, 4> components;
    for (uint32_t i = 0; i < instruction.components; ++i, offset += size) {
      uint64_t bits = 0;
      for (uint32_t byte = 0; byte < size && offset + byte < data.size(); ++byte) {
        bits |= uint64_t{data[offset + byte]} << 8 * byte;
      }
      components[i] =
          builder_.constant(instruction.type, instruction.type == Type::Bool ? bits != 0 : bits);
    }
    if (instruction.components == 1) return components[0];
    for (Use use : function_.uses(load)) {
      function_.replace(use.user, components[function_[use.user].immediate]);
    }
    return components[0];
  }

  /// If the latest store to the load's memory wrote the same address, returns the stored value. A
  /// store out of bounds is dropped, but unless access is robust, Vulkan lets the load give its
  /// value anyway.
  Value forward_store(Value load) {
    const Instruction& instruction = function_[load];
    const Space space = info(instruction.op).space;
    const auto [store, epoch] = last_stores_[static_cast<size_t>(space)];
    if (!store || epoch != epoch_of(space)) return {};
    if (space == Space::Buffer && target_.robust_access) return {};
    const auto address = function_.operands(load);
    const auto operands = function_.operands(store);
    const bool same_address =
        (instruction.op == Op::LoadVariable) == (function_.op(store) == Op::StoreVariable) &&
        address_operand(instruction.op) == address_operand(function_.op(store)) &&
        instruction.immediate == function_[store].immediate &&
        std::ranges::equal(address, operands.first(address.size()));
    if (!same_address || instruction.components != 1) return {};
    const Value stored = operands[address.size()];
    return instruction.type == function_.type(stored) ? stored : Value{};
  }

  /// Value numbering: returns a dominating value that equals `value`, or else records `value`.
  [[gnu::flatten]] Value find_equal(Value value) {
    const Instruction& instruction = function_[value];
    const bool is_invariant = has(instruction.op, kPure) || instruction.has_flag(kReadOnly);
    const uint32_t current =
        instruction.has_flag(kUnwritten) ? epochs_.back() : epoch_of(info(instruction.op).space);
    const uint32_t epoch = is_invariant ? 0 : current;
    if (!is_invariant) facts_[value].epoch = epoch;
    const auto operands = function_.operands(value);
    const Value equal =
        table_.find_or_add(value, hash_instruction(instruction, operands, epoch), [&](Value other) {
          return computes_same(function_, instruction, operands, other) &&
                 facts_.get(other).epoch == epoch;
        });
    if (equal) function_[equal].flags |= instruction.flags & kExact;
    return equal;
  }

  /// op(a + c, y) = op(a, y) + c', if op(a, y) is already computed. The unrolled copies of an index
  /// then differ only by constants.
  Value reuse_sibling(const Site& s) {
    const bool scales = (s.op == Op::IMul || s.op == Op::Shl) && s.y_bits;
    if (!scales && (s.op != Op::IAdd || s.y_bits)) return {};
    for (const auto& [sum, other] : {std::pair(s.x, s.y), std::pair(s.y, s.x)}) {
      const WithConstant inner = s.with_constant(sum, Op::IAdd);
      if (!inner) continue;
      const std::array operands{inner.x, other};
      const Instruction wanted{.op = s.op, .type = s.type};
      const Value sibling = table_.find(
          hash_instruction(wanted, operands, 0),
          [&](Value candidate) { return computes_same(function_, wanted, operands, candidate); });
      if (!sibling) continue;
      return builder_(Op::IAdd, sibling,
                      scales ? builder_(s.op, s.second(sum), s.y) : s.second(sum));
    }
    return {};
  }

  Value visit_phi(Value phi) {
    if (const Value sole = sole_value_of_phi(function_, phi)) return sole;
    if (function_.op(join_marker_) == Op::If && function_.type(phi) == Type::Bool) {
      const Value condition = function_.operand(join_marker_, 0);
      const Value first = function_.operand(phi, 0);
      const Value second = function_.operand(phi, 1);
      if (function_.is_constant(first, 1) && function_.is_constant(second, 0)) return condition;
      if (function_.is_constant(first, 0) && function_.is_constant(second, 1)) {
        return Builder(function_, join_marker_)(Op::Not, condition);
      }
    }
    ranges_.update(phi);
    // Only phis of one join can be equal. They share the lanes' epoch, which every marker ends.
    return find_equal(phi);
  }

  uint32_t& epoch_of(Space space) { return epochs_[static_cast<size_t>(space)]; }
  void end_epoch(Space space) { epoch_of(space) = ++epoch_count_; }

  /// Ends the epochs that a store, an atomic, a barrier or a volatile access changes.
  void apply_effect(Value value) {
    const Op op = function_.op(value);
    const Space space = info(op).space;
    end_changed_epochs(value);
    if (space == Space::None || has(op, kAtomic)) end_epoch(Space::None);
    if (has(op, kStore)) last_stores_[static_cast<size_t>(space)] = {value, epoch_of(space)};
  }

  void end_changed_epochs(Value value) {
    for (Space space : {Space::Buffer, Space::Shared, Space::Private}) {
      if (clobbers_.changes(value, space)) end_epoch(space);
    }
    if (clobbers_.changes_unwritten(value)) epochs_.back() = ++epoch_count_;
  }

  void cross_marker(Value marker) {
    const Op op = function_.op(marker);
    scopes_.cross(op);
    switch (op) {
      case Op::If:
        open_.push_back({marker, epochs_});
        assume(function_.operand(marker, 0), true);
        break;
      case Op::Else:
        std::swap(epochs_, open_.back().epochs);
        assume(function_.operand(open_.back().marker, 0), false);
        break;
      case Op::EndIf:
        // Memory that either arm changed gets a fresh epoch.
        for (size_t i = 0; i < epochs_.size(); ++i) {
          if (epochs_[i] != open_.back().epochs[i]) epochs_[i] = ++epoch_count_;
        }
        join_marker_ = open_.back().marker;
        open_.pop_back();
        break;
      case Op::BreakIf: assume(function_.operand(marker, 0), false); break;
      default: cross_loop_marker(marker);
    }
    end_epoch(Space::None);
  }

  /// Memory that the loop changes anywhere gets a fresh epoch at both of the loop's ends.
  void cross_loop_marker(Value marker) {
    end_changed_epochs(function_.op(marker) == Op::Loop ? marker : open_.back().marker);
    join_marker_ = marker;
    if (function_.op(marker) == Op::Loop) {
      open_.push_back({marker, epochs_});
      return;
    }
    // Only now are the values on the back edge simplified.
    for (Value phi : function_.phis(open_.back().marker)) {
      if (const Value sole = sole_value_of_phi(function_, phi)) function_.replace(phi, sole);
    }
    open_.pop_back();
  }

  /// Records that `condition` has the value `holds` for the rest of the current scope, along with
  /// what that implies for its direct operands.
  void assume(Value condition, bool holds) {
    if (const Value positive = match(function_, condition, Op::Not)) {
      record_condition(positive, !holds);
    } else if (function_.op(condition) == (holds ? Op::And : Op::Or)) {
      for (Value part : function_.operands(condition)) record_condition(part, holds);
    }
    record_condition(condition, holds);
  }

  void record_condition(Value condition, bool holds) {
    if (function_.is_literal(condition) || scopes_.is_open(facts_[condition].known_in)) return;
    facts_[condition].known_in = scopes_.current();
    facts_[condition].known_value = holds;
  }

  /// Replaces the leading Bool operands of `user` by constants where their values are known.
  void use_known_conditions(Value user) {
    for (uint32_t i = 0; i < function_.operands(user).size(); ++i) {
      const Value operand = function_.operand(user, i);
      if (function_.type(operand) != Type::Bool) return;
      const Facts facts = facts_.get(operand);
      if (scopes_.is_open(facts.known_in)) {
        function_.set_operand(user, i, builder_.boolean(facts.known_value != 0));
      }
    }
  }

  Shader& shader_;
  const Target& target_;
  Function& function_ = shader_.function;
  Ranges ranges_{shader_, target_};
  const Clobbers clobbers_{function_};
  Builder builder_{function_};
  Scopes scopes_;
  ValueTable table_{function_, scopes_, function_.size()};
  ValueMap<Facts> facts_{function_};
  std::vector<Construct> open_;
  /// The If, Loop or EndLoop whose phis are being visited.
  Value join_marker_;
  Epochs epochs_{1, 2, 3, 4, 5};
  uint32_t epoch_count_ = 5;
  std::array<LastStore, 4> last_stores_;
  std::vector<Value> dead_;
};

}  // namespace

void simplify(Shader& shader, const Target& target) { Simplifier(shader, target).run(); }

}  // namespace genvk::ir
