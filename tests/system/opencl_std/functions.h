// OpenCL C's float functions, each with its exact value and the full profile's bounds on its error.
#pragma once

#include <span>

#include "tests/system/opencl_std/numbers.h"

namespace genvk::test {

struct Inputs {
  const Type& type;
  Number x, y, z, w;
  int n;
};

/// Which variables a function reads, and so how they are best drawn.
enum class Reads { X, XAndY, XAndExponent, XAndN, All };

/// In place of a bound: the type has no such function.
inline constexpr double kAbsent = -1;

struct Function {
  const char* expression;
  Reads reads;
  /// In ulps, for half, float and double.
  double bounds[3];
  Number (*exact)(const Inputs&);
  /// A third of the inputs are uniform within this distance of 0.
  double range = 4;
  /// If this is set, an ulp is at least that of its result. Infinity allows any result.
  Number (*scale)(const Inputs&) = nullptr;
};

std::span<const Function> standard_functions();
/// Those whose bounds are looser under -cl-fast-relaxed-math, and the native_ forms.
std::span<const Function> relaxed_functions();

}  // namespace genvk::test
