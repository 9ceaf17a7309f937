// How much one invocation of a kernel executes, as a function of its dispatch's arguments.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace genvk::abi {

/// The count taken for a loop whose end depends on memory, until a measurement corrects it.
inline constexpr uint32_t kAssumedIterations = 8192;

/// One node of an expression over intervals. `a` and `b` are the indices of earlier terms, unless
/// the kind says otherwise.
struct WorkTerm {
  enum class Kind : uint32_t {
    /// The signed dword `a`.
    Constant,
    /// The signed dword at index `a` of the arguments.
    Argument,
    /// The interval `a`, with its bits read as unsigned.
    Unsigned,
    /// The smallest interval that holds both.
    Hull,
    Add,
    Subtract,
    Multiply,
    /// Rounds towards zero.
    Divide,
    Min,
    Max,
    /// 1 where `a` is less than `b`, and 0 where not.
    Less,
    /// The most bits that the interval `a` has.
    BitWidth,
    /// The most iterations that a counter needs to cover the signed distance `a` in steps of `b`.
    TripCount,
  };

  Kind kind;
  uint32_t a;
  uint32_t b;
};

struct WorkEstimate {
  /// See evaluate_work.
  std::vector<WorkTerm> terms;
  /// Whether any loop's count is assumed.
  bool is_data_dependent = false;
  /// Whether a loop polls memory, and so may be waiting for another workgroup.
  bool may_spin = false;
};

/// Every value that an integer may have in a dispatch.
struct Interval {
  double low = 0;
  double high = 0;
};

/// The upper end of the last term: the work of an invocation, in additions. `arguments` are dwords
/// at the offsets of argument. `values` is working space.
double evaluate_work(std::span<const WorkTerm> terms, std::span<const uint32_t> arguments,
                     std::vector<Interval>& values);

/// How many dwords of the arguments the terms reach into.
uint32_t argument_words_of(std::span<const WorkTerm> terms);

}  // namespace genvk::abi
