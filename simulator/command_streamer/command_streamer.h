// The render engine's command streamer: an interpreter that fetches a batch's commands and executes
// them in order.
//
// Each command is checked against SequenceRules before it runs. With `--pedantic` or a seed, its
// memory accesses also go through Hazards. A GPGPU_WALKER runs to completion before the next
// command is fetched, so those checks are what reveals a missing stall or flush. With
// `--stale-caches`, a missing flush also gives old data.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "simulator/command_streamer/gpgpu_pipeline.h"
#include "simulator/command_streamer/register_file.h"
#include "simulator/core/address_space.h"
#include "simulator/core/dispatch.h"

namespace genvk::sim {

/// What the hardware keeps for a context between its batches.
struct ContextImage {
  explicit ContextImage(const hw::Gpu& gpu) : pipeline(gpu) {}

  RegisterFile registers;
  GpgpuPipeline pipeline;
};

struct Batch {
  uint64_t address = 0;
  /// On Gen7, the reason why the kernel's command parser left the batch unprivileged, so that its
  /// register accesses are dropped. Empty for a batch that may access registers.
  std::string unprivileged_because;
  RunOptions options;
  timing::Timeline* timeline = nullptr;  ///< If set, each command takes modelled time.
  bool has_stale_caches = false;
  /// If set, another program shares the GPU, in time slices that are shortened by this factor.
  std::optional<double> slice_divisor;
  /// Runs a walker's threads.
  std::function<DispatchResult(const Dispatch&)> dispatch;
  /// If set, sees each command before it runs.
  std::function<void(uint64_t address, std::span<const uint32_t> command)> trace;
};

struct BatchFailure {
  /// The command that faulted or hung, and why.
  std::string message;
  /// Whether the request timeout expired. The kernel then cancels the batch, whereas any other
  /// failure resets the GPU.
  bool has_timed_out = false;
};

/// Runs to MI_BATCH_BUFFER_END, or else returns what stopped it.
std::optional<BatchFailure> run_batch(const hw::Gpu& gpu, const AddressSpace& memory,
                                      ContextImage& context, const Batch& batch);

}  // namespace genvk::sim
