// What `genvk compile` reports about a kernel, as text and as JSON, and how two tables compare.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "amber/reflect/clspv_reflection.h"

namespace genvk::tools {

struct KernelReport {
  std::string name;  ///< The file, with ":PIPELINE" unless it is a shader with one kernel.
  std::string gpu;
  uint32_t simd = 0;  ///< The SIMD width: 8, 16 or 32.
  std::string simd_reason;
  uint32_t instructions = 0;
  uint32_t sends = 0;
  uint32_t loops = 0;
  uint32_t registers = 0;
  uint32_t spills = 0;
  uint32_t fills = 0;
  uint32_t scratch_bytes = 0;  ///< For each hardware thread.
  uint32_t shared_bytes = 0;   ///< For each workgroup.
  uint32_t code_bytes = 0;
  uint32_t threads_per_workgroup = 0;
  /// The share of a subslice's hardware threads that whole workgroups can fill.
  uint32_t occupancy_percent = 0;
  std::string occupancy_limit;  ///< The resource that limits it, such as "shared memory".
  std::string entry_point;
  /// The arguments of an OpenCL kernel, also of one from clspv. Empty for a shader.
  std::vector<amber::KernelArgument> arguments;
  /// The IR, assembly or machine code that --emit asks for. Otherwise empty.
  std::string listing;
};

std::string summary_of(const KernelReport& report);
std::string table_of(const std::vector<KernelReport>& reports);

/// Returns a JSON object for one report, and an array for any other number of them.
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
