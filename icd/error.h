#pragma once

#include <vulkan/vulkan_core.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace genvk::icd {

/// Ends an entry point with `result`. A message is for causes that the result does not explain.
class Error : public std::runtime_error {
 public:
  explicit Error(VkResult result, const std::string& message = {})
      : std::runtime_error(message), result_(result) {}
  VkResult result() const { return result_; }

 private:
  VkResult result_;
};

/// Prints one line on standard error.
void print_message(std::string_view message) noexcept;

/// In a catch block: prints the exception's message, if it has one, and gives its result.
VkResult report_current_exception() noexcept;

}  // namespace genvk::icd
