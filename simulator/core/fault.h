#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace genvk::sim::eu {

/// Something that the hardware leaves undefined. It ends the dispatch.
class Fault : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A workgroup that would never finish.
class Hang : public Fault {
  using Fault::Fault;
};

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format, Args... args) {
  throw Fault(fmt::format(format, std::move(args)...));
}

}  // namespace genvk::sim::eu
