// Collects one process's compile and dispatch times, and writes them at exit as a table and as a
// Chrome trace. All times are in microseconds, and points in time are values of process_time().
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "layers/common/device.h"

namespace genvk::layers {

struct ProfiledKernel : Kernel {
  double compiled_at = 0;
  double compile_time = 0;
  /// The name and value of each executable statistic that the driver reports.
  std::vector<std::pair<std::string, std::string>> statistics;
  uint64_t calls = 0;
  double total_time = 0;  ///< The sum of its dispatches' durations.
};

struct TimedDispatch {
  ProfiledKernel* kernel = nullptr;
  /// The debug labels that were open at the dispatch, joined by " / ". Null if there were none.
  std::shared_ptr<const std::string> label;
  Dispatch dispatch;
  double start = 0;
  double duration = 0;
};

/// Returns the microseconds since its first call, which is when the first device is created.
double process_time();

class Report {
 public:
  /// Returns the process's one report, which is written when the process exits.
  static Report& of_process();

  void add(std::shared_ptr<ProfiledKernel> kernel);
  void add(const TimedDispatch& dispatch);
  /// Counts submitted dispatches, so that the table can say how many were never timed.
  void count_submitted(size_t dispatches);

  /// Prints the table on standard error, and writes the trace to the file in GENVK_PROFILE.
  void write();

 private:
  std::string table() const;
  std::string trace() const;

  std::mutex mutex_;
  std::vector<std::shared_ptr<ProfiledKernel>> kernels_;
  std::vector<TimedDispatch> dispatches_;
  uint64_t submitted_ = 0;
  uint64_t timed_ = 0;
};

}  // namespace genvk::layers
