// What `genvk compile` says of a kernel, as text and as JSON, and how two such reports compare.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/shader/clspv_reflection.h"

namespace genvk::tools {

struct KernelReport {
  std::string name;
  std::string gpu;
  uint32_t simd = 0;
  std::string simd_reason;
  uint32_t instructions = 0;
  uint32_t sends = 0;
  uint32_t loops = 0;
  uint32_t registers = 0;
  uint32_t spills = 0;
  uint32_t fills = 0;
  uint32_t scratch_bytes = 0;
  uint32_t shared_bytes = 0;
  uint32_t code_bytes = 0;
  uint32_t threads_per_workgroup = 0;
  uint32_t occupancy_percent = 0;  ///< Of a subslice's threads.
  std::string occupancy_limit;
  std::string entry_point;
  std::vector<KernelArgument> arguments;  ///< Of an OpenCL kernel.
  std::string listing;                    ///< The IR or the assembly, if the JSON is to hold it.
};

std::string summary_of(const KernelReport& report);
std::string table_of(const std::vector<KernelReport>& reports);

/// An object for one report, and an array for any other number.
std::string json_of(const std::vector<KernelReport>& reports);
/// Reads what json_of wrote. Throws an InputError.
std::vector<KernelReport> read_reports(const std::string& path);

struct ReportComparison {
  std::string text;
  size_t regressions = 0;
};

/// A kernel regresses if it is gone, is narrower, or spills more, or if at the same width it has
/// more instructions or sends.
ReportComparison compare_reports(const std::vector<KernelReport>& before,
                                 const std::vector<KernelReport>& after);

}  // namespace genvk::tools
