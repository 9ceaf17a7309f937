#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace genvk::sim {

/// A batch did something that hangs the hardware or that it leaves undefined.
class BatchFault : public std::runtime_error {
 public:
  template <typename... Args>
  explicit BatchFault(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The kernel's request timeout has cancelled a batch.
class RequestTimeout : public BatchFault {
  using BatchFault::BatchFault;
};

}  // namespace genvk::sim
