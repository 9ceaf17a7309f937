#include "abi/work_formula.h"

#include <algorithm>
#include <cmath>

namespace genvk::abi {
namespace {

using Kind = WorkTerm::Kind;

constexpr double kDwordValues = 0x1p32;
/// Products stop here, so that no nest of loops reaches infinity.
constexpr double kLargest = 0x1p64;

Interval exactly(uint32_t bits) {
  const double value = static_cast<int32_t>(bits);
  return {value, value};
}

Interval hull_of(std::initializer_list<double> values) {
  const auto [low, high] = std::minmax(values);
  return {std::clamp(low, -kLargest, kLargest), std::clamp(high, -kLargest, kLargest)};
}

/// An interval around zero is a difference whose operands are correlated, and does not wrap.
Interval as_unsigned(Interval x) {
  if (x.low < -kDwordValues / 2 || x.high >= kDwordValues) return {0, kDwordValues - 1};
  if (x.high < 0) return {x.low + kDwordValues, x.high + kDwordValues};
  return {std::max(x.low, 0.0), x.high};
}

Interval divide(Interval x, Interval y) {
  const double least = std::max(y.low, 1.0);
  const double most = std::max(y.high, 1.0);
  return hull_of({std::trunc(x.low / least), std::trunc(x.low / most), std::trunc(x.high / least),
                  std::trunc(x.high / most)});
}

Interval trip_count(Interval distance, Interval step) {
  double count = kAssumedIterations;
  if (step.low > 0) count = distance.high / step.low;
  if (step.high < 0) count = distance.low / step.high;
  return {1, std::clamp(std::ceil(count), 1.0, kDwordValues)};
}

Interval combine(Kind kind, Interval x, Interval y) {
  switch (kind) {
    case Kind::Unsigned: return as_unsigned(x);
    case Kind::Add: return hull_of({x.low + y.low, x.high + y.high});
    case Kind::Subtract: return hull_of({x.low - y.high, x.high - y.low});
    case Kind::Multiply:
      return hull_of({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
    case Kind::Divide: return divide(x, y);
    case Kind::Min: return {std::min(x.low, y.low), std::min(x.high, y.high)};
    case Kind::Max: return {std::max(x.low, y.low), std::max(x.high, y.high)};
    case Kind::Less: return {x.high < y.low ? 1.0 : 0.0, x.low < y.high ? 1.0 : 0.0};
    case Kind::BitWidth: return {1, std::logb(std::max({-x.low, x.high, 1.0})) + 1};
    case Kind::TripCount: return trip_count(x, y);
    default: return {std::min(x.low, y.low), std::max(x.high, y.high)};
  }
}

}  // namespace

double evaluate_work(std::span<const WorkTerm> terms, std::span<const uint32_t> arguments,
                     std::vector<Interval>& values) {
  values.clear();
  for (const auto& [kind, a, b] : terms) {
    if (kind == Kind::Constant) {
      values.push_back(exactly(a));
    } else if (kind == Kind::Argument) {
      values.push_back(exactly(a < arguments.size() ? arguments[a] : 0));
    } else {
      values.push_back(combine(kind, values.at(a), values.at(b)));
    }
  }
  return values.empty() ? 0 : values.back().high;
}

uint32_t argument_words_of(std::span<const WorkTerm> terms) {
  uint32_t words = 0;
  for (const WorkTerm& term : terms) {
    if (term.kind == Kind::Argument) words = std::max(words, term.a + 1);
  }
  return words;
}

}  // namespace genvk::abi
