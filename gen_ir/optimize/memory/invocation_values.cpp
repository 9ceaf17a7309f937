// Constant folding over all the invocations of a workgroup at once.
//
// The lane's and the thread's numbers are known for each invocation, and so is whatever is computed
// from them and from constants. With 8 lanes, `(lane & 3) * 16` is the table 0, 16, 32, 48, 0, 16,
// 32, 48 in every thread. Tables are made on demand, each once, in a depth-first walk over the
// operands. Without a guess, the invariant is that a table holds the bits that the GPU computes.

#include "gen_ir/optimize/memory/invocation_values.h"

#include <algorithm>
#include <array>

#include "gen_ir/optimize/values/predict.h"

namespace genvk::ir {

namespace {

/// Past this many numbers in all tables, further values count as unknown. It bounds the time.
constexpr size_t kMaxStored = 1 << 16;
constexpr size_t kMaxInputs = 4;

/// A short cut past predict() for the few operations of which most addresses consist. Every GPU
/// computes these alike. Gives nullopt for the others.
inline std::optional<uint32_t> address_arithmetic(Op op, uint32_t a, uint32_t b) {
  if (op == Op::IAdd) return a + b;
  if (op == Op::IMul) return a * b;
  if (op == Op::And) return a & b;
  if (op == Op::Shl && b < 32) return a << b;
  if (op == Op::UShr && b < 32) return a >> b;
  return std::nullopt;
}

}  // namespace

InvocationValues::InvocationValues(const Shader& shader, const Target& target)
    : shader_(shader),
      lanes_(std::min(target.simd_width, shader.interface.invocations())),
      threads_((shader.interface.invocations() + lanes_ - 1) / lanes_) {}

InvocationValues::InvocationValues(const Shader& shader, const Target& target, Guess guess)
    : InvocationValues(shader, target) {
  threads_ = 1;
  guess_ = guess;
}

const InvocationTable* InvocationValues::of(Value value) {
  pending_.assign(1, value);
  while (!pending_.empty()) {
    const Value top = pending_.back();
    const auto inputs = inputs_of(top);
    // The first input that has no table is either the next to visit, or the proof of none.
    const auto missing =
        std::ranges::find_if(inputs, [&](Value x) { return entries_.get(x).table == nullptr; });
    if (missing != inputs.end() && !entries_.get(*missing).is_done) {
      pending_.push_back(*missing);
      continue;
    }
    if (!entries_.get(top).is_done)
      entries_[top] = {true, missing == inputs.end() ? compute(top) : nullptr};
    pending_.pop_back();
  }
  return entries_.get(value).table;
}

/// A phi's first operand comes before it in the list, so the walk meets no cycle.
std::span<const Value> InvocationValues::inputs_of(Value value) const {
  const auto operands = function_.operands(value);
  if (!guess_) return is_foldable(function_.op(value)) ? operands : operands.first(0);
  return function_.op(value) == Op::Phi && !operands.empty() ? operands.first(1) : operands;
}

const InvocationTable* InvocationValues::compute(Value value) {
  const Instruction& instruction = function_[value];
  switch (instruction.op) {
    case Op::Constant: return constant(instruction.immediate);
    case Op::LaneId: return sum_of_ids(0, 1);
    case Op::SubgroupId: return sum_of_ids(1, 0);
    case Op::LocalIndex: return sum_of_ids(lanes_, 1);
    default: break;
  }
  std::array<const InvocationTable*, kMaxInputs> storage{};
  const auto operands = inputs_of(value);
  if (operands.size() > kMaxInputs || stored_ > kMaxStored) return nullptr;
  std::ranges::transform(operands, storage.begin(), [&](Value x) { return entries_.get(x).table; });
  const auto inputs = std::span(storage).first(operands.size());
  if (is_foldable(instruction.op)) return evaluate_all(value, inputs);
  if (!guess_ || has(instruction.op, kVarying)) return nullptr;
  if (instruction.op == Op::Phi) return storage[0];
  const auto varies = [](const InvocationTable* input) { return input->lane_step != 0; };
  if (std::ranges::any_of(inputs, varies))
    return guess_->invents_data ? invent(value, inputs) : nullptr;
  return constant(instruction.op == Op::WorkgroupId ? 0
                                                    : guess_->uniform & all_ones(instruction.type));
}

const InvocationTable* InvocationValues::evaluate_all(
    Value value, std::span<const InvocationTable* const> inputs) {
  const Instruction& instruction = function_[value];
  // Later passes may round a float in another way.
  if (!guess_ && has(instruction.op, kFloat)) return nullptr;
  bool by_thread = false;
  bool by_lane = false;
  for (const InvocationTable* input : inputs) {
    by_thread |= input->thread_step != 0;
    by_lane |= input->lane_step != 0;
  }
  InvocationTable& table = add_table(by_thread, by_lane);
  const Type type = function_.type(function_.operand(value, 0));
  std::array<uint64_t, kMaxInputs> bits{};
  size_t index = 0;
  const bool is_on_two_dwords = inputs.size() == 2 && type == Type::B32;
  for (uint32_t thread = 0; thread < (by_thread ? threads_ : 1); ++thread) {
    for (uint32_t lane = 0; lane < (by_lane ? lanes_ : 1); ++lane) {
      if (const auto quick = is_on_two_dwords
                                 ? address_arithmetic(instruction.op, inputs[0]->at(thread, lane),
                                                      inputs[1]->at(thread, lane))
                                 : std::nullopt) {
        table.bits[index++] = *quick;
        continue;
      }
      for (size_t i = 0; i < inputs.size(); ++i) bits[i] = inputs[i]->at(thread, lane);
      const auto result = predict(shader_, instruction, type, std::span(bits).first(inputs.size()));
      if (!guess_ && (!result || !result->is_reproduced)) return nullptr;
      table.bits[index++] = result ? result->bits : 0;
    }
  }
  return &table;
}

/// The numbers are small, as indices are, and equal in the lanes whose inputs are equal.
const InvocationTable* InvocationValues::invent(Value value,
                                                std::span<const InvocationTable* const> inputs) {
  constexpr uint64_t kMask = 0xfff;
  InvocationTable& table = add_table(false, true);
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    uint64_t hash = value.index;
    for (const InvocationTable* input : inputs) hash = mix_hash(hash, input->at(0, lane));
    table.bits[lane] = hash & kMask & all_ones(function_.type(value));
  }
  return &table;
}

const InvocationTable* InvocationValues::sum_of_ids(uint32_t thread_factor, uint32_t lane_factor) {
  InvocationTable& table = add_table(thread_factor != 0, lane_factor != 0);
  const uint32_t row = lane_factor != 0 ? lanes_ : 1;
  for (uint32_t i = 0; i < table.bits.size(); ++i)
    table.bits[i] = i / row * thread_factor + i % row * lane_factor;
  return &table;
}

const InvocationTable* InvocationValues::constant(uint64_t bits) {
  InvocationTable& table = add_table(false, false);
  table.bits[0] = bits;
  return &table;
}

InvocationTable& InvocationValues::add_table(bool by_thread, bool by_lane) {
  const uint32_t row = by_lane ? lanes_ : 1;
  const size_t size = size_t{row} * (by_thread ? threads_ : 1);
  stored_ += size;
  return tables_.emplace_back(
      InvocationTable{std::vector<uint64_t>(size), by_lane ? 1U : 0U, by_thread ? row : 0});
}

}  // namespace genvk::ir
