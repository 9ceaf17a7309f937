#pragma once

#include <ctime>

/// The CPU time of the calling thread, which other programs on the machine hardly change.
inline double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}
