// Assertions that stay in every build. A broken invariant is our own fault, and going on could give
// a wrong kernel or hang the GPU. Aborting would take the user's program down, so it throws, and
// the API call fails with a message that names the place.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

namespace genvk {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_broken_invariant(
    const char* statement, std::source_location where) {
  throw std::logic_error(std::string("internal error in ") + where.function_name() +
                         ": it does not hold that " + statement);
}

/// `statement` says what must hold, as in `invariant(!stack.empty(), "each endif has an if")`.
inline void invariant(bool holds, const char* statement,
                      std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]]
    throw_broken_invariant(statement, where);
}

}  // namespace genvk
