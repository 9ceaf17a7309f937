#include "icd/error.h"

#include <cstdio>
#include <new>

namespace genvk::icd {

void print_message(std::string_view message) noexcept {
  if (message.empty()) return;
  std::fprintf(stderr, "genvk: %.*s\n", static_cast<int>(message.size()), message.data());
}

VkResult report_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    print_message(error.what());
    return error.result();
  } catch (const std::bad_alloc&) {
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  } catch (const std::exception& error) {
    print_message(error.what());
    return VK_ERROR_UNKNOWN;
  }
}

}  // namespace genvk::icd
