// How entry points fail: they throw, and loader/guard.h turns the exception into a VkResult.
#pragma once

#include <vulkan/vulkan_core.h>

#include <stdexcept>
#include <string>

#include "device/base/error.h"

namespace genvk::icd {

/// Ends an entry point with `result`. The message is for the user, and stays empty where the result
/// says enough.
class Error : public std::runtime_error {
 public:
  explicit Error(VkResult result, const std::string& message = {})
      : std::runtime_error(message), result_(result) {}
  VkResult result() const { return result_; }

 private:
  VkResult result_;
};

/// Prints the message of the exception being handled, if it has one, and returns its VkResult. Call
/// it only inside a catch block.
VkResult report_current_exception() noexcept;

}  // namespace genvk::icd
