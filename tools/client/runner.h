// Runs a script on a logical device that is created for it alone, through any Vulkan driver.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "amber/model/script.h"
#include "tools/client/instance.h"

namespace genvk::tools {

struct RunOptions {
  /// Features and extensions to require in addition to the script's own.
  std::vector<std::string> requirements;
  /// The subgroup size to require of pipelines that do not choose one, or 0.
  uint32_t subgroup_size = 0;
  bool prefer_linear_images = true;
  /// A float also equals its expected value if it is within any of these.
  std::vector<amber::Tolerance> extra_tolerances;
  std::chrono::milliseconds timeout = std::chrono::minutes(10);  ///< For one submission.
  bool return_buffers = true;  ///< Whether to fill RunResult::buffers.
};

struct RunResult {
  size_t values_checked = 0;
  /// A message, with the file and the line, for each expectation that failed.
  std::vector<std::string> failures;
  /// A message for each RUN TIMED_EXECUTION.
  std::vector<std::string> timings;
  /// The script's buffers, in order, with their final contents.
  std::vector<amber::Buffer> buffers;
};

/// Runs a script whose shaders have been built. A failed expectation does not stop it. Throws
/// Unsupported if the device lacks something, and a DeviceError if a Vulkan call fails.
RunResult run_script(const Instance& instance, const PhysicalDevice& physical,
                     const amber::Script& script, const RunOptions& options = {});

}  // namespace genvk::tools
