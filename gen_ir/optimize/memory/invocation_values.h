// What each invocation of a workgroup computes from its own ids, found at compile time. It tells
// which addresses a message has, and which threads enter a branch.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "gen_ir/core/shader.h"
#include "gen_ir/core/target.h"

namespace genvk::ir {

/// The bits of one value in every invocation. What does not depend on the lane or on the thread is
/// stored once, with a step of 0.
struct InvocationTable {
  std::vector<uint64_t> bits;
  uint32_t lane_step = 0;
  uint32_t thread_step = 0;

  uint64_t at(uint32_t thread, uint32_t lane) const {
    return bits[thread * thread_step + lane * lane_step];
  }
};

/// What to assume of the values that are known only at run time.
struct Guess {
  /// Every uniform input but a workgroup id, which is 0.
  uint64_t uniform = 0;
  /// Whether lanes that load from different addresses get different numbers, and not unknown ones.
  bool invents_data = false;
};

/// The built-ins must be lowered, and the width chosen.
class InvocationValues {
 public:
  /// Gives only facts, for all threads.
  InvocationValues(const Shader& shader, const Target& target);
  /// Gives a plausible run of the first thread instead, for estimating costs. Each loop is in its
  /// first iteration.
  InvocationValues(const Shader& shader, const Target& target, Guess guess);

  uint32_t threads() const { return threads_; }
  uint32_t lanes() const { return lanes_; }

  /// Null if the value depends on something unknown.
  const InvocationTable* of(Value value);

 private:
  struct Entry {
    bool is_done = false;
    const InvocationTable* table = nullptr;
  };

  std::span<const Value> inputs_of(Value value) const;
  const InvocationTable* compute(Value value);
  const InvocationTable* evaluate_all(Value value, std::span<const InvocationTable* const> inputs);
  const InvocationTable* invent(Value value, std::span<const InvocationTable* const> inputs);
  /// A table of `thread * thread_factor + lane * lane_factor`.
  const InvocationTable* sum_of_ids(uint32_t thread_factor, uint32_t lane_factor);
  const InvocationTable* constant(uint64_t bits);
  InvocationTable& add_table(bool by_thread, bool by_lane);

  const Shader& shader_;
  const Function& function_ = shader_.function;
  uint32_t lanes_;
  uint32_t threads_;
  std::optional<Guess> guess_;
  ValueMap<Entry> entries_{function_};
  std::deque<InvocationTable> tables_;
  /// The size of all tables so far.
  size_t stored_ = 0;
  std::vector<Value> pending_;
};

}  // namespace genvk::ir
