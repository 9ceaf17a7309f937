#include "device/base/error.h"

#include <cstdio>
#include <new>

namespace genvk::device {

void print_message(std::string_view message) noexcept {
  if (message.empty()) return;
  std::fprintf(stderr, "genvk: %.*s\n", static_cast<int>(message.size()), message.data());
}

Failure report_current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    print_message(error.what());
    return error.failure();
  } catch (const std::bad_alloc&) {
    return Failure::OutOfHostMemory;
  } catch (const std::exception& error) {
    print_message(error.what());
    return Failure::Internal;
  }
}

}  // namespace genvk::device
