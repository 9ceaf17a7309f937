// The render engine's front: it fetches a batch's commands and carries them out in order.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "simulator/command_streamer/gpgpu_pipeline.h"
#include "simulator/command_streamer/register_file.h"
#include "simulator/eu/dispatch.h"

namespace genvk::sim {

/// What the hardware keeps for a context between its batches.
struct ContextImage {
  explicit ContextImage(const hw::Gpu& gpu) : pipeline(gpu) {}

  RegisterFile registers;
  GpgpuPipeline pipeline;
};

struct Batch {
  uint64_t address = 0;
  /// Gen7: why the batch runs unprivileged, and so cannot reach registers. Empty if it can.
  std::string unprivileged_because;
  RunOptions options;
  /// Demand what the manuals do and other drivers leave out. This or a seed also finds hazards.
  bool pedantic = false;
  timing::Timeline* timeline = nullptr;  ///< If set, each command takes modelled time.
  /// Runs a walker's threads.
  std::function<DispatchResult(const Dispatch&)> dispatch;
  /// If set, sees each command before it runs.
  std::function<void(uint64_t address, std::span<const uint32_t> command)> trace;
};

struct BatchFailure {
  /// The command that faulted or hung, and why.
  std::string message;
  /// The kernel cancels such a batch, where it resets the GPU for any other.
  bool has_timed_out = false;
};

/// Runs to MI_BATCH_BUFFER_END, or else returns what stopped it.
std::optional<BatchFailure> run_batch(const hw::Gpu& gpu, const AddressSpace& memory,
                                      ContextImage& context, const Batch& batch);

}  // namespace genvk::sim
