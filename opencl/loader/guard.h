// The wrapper around every entry point. It lets no exception leave the library, and reports the
// error code as the entry point's signature says. It also runs the function in the default
// floating-point environment, and restores the caller's afterwards.
#pragma once

#include <tuple>
#include <type_traits>

#include "opencl/api/error.h"
#include "support/float_environment.h"

namespace genvk::opencl {

/// Returns the code, or writes it through the last argument if the function returns an object.
template <typename Result, typename... Arguments>
Result report([[maybe_unused]] cl_int code, [[maybe_unused]] Arguments... arguments) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return code;
  } else {
    [[maybe_unused]] const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last != nullptr) *last = code;
    }
    return Result();
  }
}

template <auto Function>
struct Guarded;

template <typename Result, typename... Arguments, Result (*Function)(Arguments...)>
struct Guarded<Function> {
  static Result call(Arguments... arguments) noexcept {
    const DefaultFloatEnvironment environment;
    try {
      report<Result>(CL_SUCCESS, arguments...);
      return Function(arguments...);
    } catch (...) {
      return report<Result>(report_current_exception(), arguments...);
    }
  }
};

/// Fills entries of the table with functions that only report `Code`.
template <cl_int Code, typename... Entries>
void refuse(Entries&... entries) {
  const auto fill = []<typename Result, typename... Arguments>(Result (*&entry)(Arguments...)) {
    entry = [](Arguments... arguments) { return report<Result>(Code, arguments...); };
  };
  (fill(entries), ...);
}

}  // namespace genvk::opencl
