// Pointer provenance: which region each pointer derives from.
#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// The kinds of memory, each of which has its own operations.
enum class Memory : uint8_t { Private, Argument, Buffer, Local, ConstantData };

/// What is known of a value as a pointer.
struct Source {
  /// A lattice. The analysis only moves values down this list.
  enum class State : uint8_t {
    /// Only null or Undef reaches the value.
    None,
    /// It points into `region`.
    One,
    /// It points into one of the group of `region`: all private, or all reached by descriptor.
    Several,
    /// It came from memory or from an integer, or is no pointer at all.
    Unknown,
  };

  State state = State::None;
  bool may_be_null = false;
  uint32_t region = 0;

  bool is_traced() const { return state == State::One || state == State::Several; }
  bool operator==(const Source&) const = default;
};

/// Regions are numbered as in Shader::regions, and then come local memory and the constant data.
/// Regions whose pointers meet in a phi or a select form a group.
class Provenance {
 public:
  explicit Provenance(const Shader& shader);

  /// A value that was made after the analysis is not traced.
  Source source_of(Value value) const;
  Memory memory_of(uint32_t region) const;
  uint32_t region_count() const { return groups_.size(); }
  uint32_t constant_data() const { return region_count() - 1; }
  /// The region that stands for the whole group.
  uint32_t group_of(uint32_t region);
  void unite(uint32_t a, uint32_t b) { groups_[group_of(a)] = group_of(b); }
  /// Whether a pointer into the region is stored or computed with, so that an untraced pointer
  /// may point there too.
  bool escapes(uint32_t region) const { return escapes_[region]; }

 private:
  uint32_t local_memory() const { return region_count() - 2; }
  Source source_of_literal(Value literal) const;
  void meet(Value user, Source incoming);
  void find_escapes();

  const Shader& shader_;
  const Function& function_;
  ValueMap<Source> sources_;
  /// The parent of each region, in a union-find forest.
  std::vector<uint32_t> groups_;
  std::vector<bool> escapes_;
  /// The values whose users have not seen their latest source.
  std::vector<Value> worklist_;
};

/// Whether operand `index` of the operation is a pointer that its result derives from.
constexpr bool passes_pointer(Op op, uint32_t index) {
  return op == Op::Phi || (op == Op::Select && index != 0) || (op == Op::PointerAdd && index == 0);
}

}  // namespace genvk::ir
