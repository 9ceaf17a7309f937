#include "simulator/node/settings.h"

#include <bit>
#include <cstdlib>

namespace genvk::sim {
namespace {

void put(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }
void put(const char* name, uint64_t value) { put(name, std::to_string(value)); }

std::string text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

uint64_t number(const char* name) { return std::strtoull(text(name).c_str(), nullptr, 10); }

}  // namespace

void Settings::export_to_environment() const {
  put(kRootVariable, root);
  put("GENSIM_PCI_ID", gpu->pci_id);
  put("GENSIM_STATS", stats_path);
  put("GENSIM_KERNELS", kernel_directory);
  put("GENSIM_SEED", seed);
  put("GENSIM_BUDGET", instruction_budget);
  put("GENSIM_JOBS", jobs);
  put("GENSIM_EXACT_MATH", exact_math);
  put("GENSIM_NULL", null);
  put("GENSIM_TRACE", trace);
  put("GENSIM_PEDANTIC", pedantic);
  put("GENSIM_TIMING", timing);
  put("GENSIM_LATENCY_SCALE", std::bit_cast<uint64_t>(latency_scale));
  put("GENSIM_TIME_LIMIT_DIVISOR", time_limit_divisor);
  put("GENSIM_SUSPEND_AT", suspend_at);
}

Settings Settings::from_environment() {
  return {.root = text(kRootVariable),
          .gpu = hw::find_gpu(static_cast<uint32_t>(number("GENSIM_PCI_ID"))),
          .stats_path = text("GENSIM_STATS"),
          .kernel_directory = text("GENSIM_KERNELS"),
          .seed = number("GENSIM_SEED"),
          .instruction_budget = number("GENSIM_BUDGET"),
          .jobs = static_cast<unsigned>(number("GENSIM_JOBS")),
          .exact_math = number("GENSIM_EXACT_MATH") != 0,
          .null = number("GENSIM_NULL") != 0,
          .trace = number("GENSIM_TRACE") != 0,
          .pedantic = number("GENSIM_PEDANTIC") != 0,
          .timing = number("GENSIM_TIMING") != 0,
          // As bits, since the program may have changed the locale.
          .latency_scale = std::bit_cast<double>(number("GENSIM_LATENCY_SCALE")),
          .time_limit_divisor = number("GENSIM_TIME_LIMIT_DIVISOR"),
          .suspend_at = number("GENSIM_SUSPEND_AT")};
}

}  // namespace genvk::sim
