// The times of one process, and the table and the trace that are made of them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "layers/common/device.h"

namespace genvk::layers {

struct ProfiledKernel : Kernel {
  double compiled_at = 0;  ///< All times are in microseconds, on the process's clock.
  double compile_time = 0;
  std::vector<std::pair<std::string, std::string>> statistics;  ///< The driver's.
  uint64_t calls = 0;
  double total_time = 0;
};

struct TimedDispatch {
  ProfiledKernel* kernel = nullptr;
  std::shared_ptr<const std::string> label;  ///< The open debug labels, joined. May be null.
  Dispatch dispatch;
  double start = 0;
  double duration = 0;
};

/// Microseconds since the layer was loaded.
double process_time();

class Report {
 public:
  /// The report that is written when the process exits.
  static Report& of_process();

  void add(std::shared_ptr<ProfiledKernel> kernel);
  void add(const TimedDispatch& dispatch);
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
