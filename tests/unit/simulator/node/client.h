// A client of the render node that uses plain ioctls, and a way to run it under gensim.
#pragma once

#include <i915_drm.h>

#include <functional>
#include <string>
#include <vector>

#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"
#include "hardware/isa/instruction.h"

namespace genvk::sim {

namespace cmd = hw::cmd;

struct Outcome {
  int status = 0;
  std::string output;  ///< Both streams.
};

Outcome run_gensim(std::vector<std::string> arguments);

struct Buffer {
  uint32_t handle = 0;
  uint64_t address = 0;
  uint32_t* dwords = nullptr;
};

/// Holds one batch at a time. Every buffer is pinned, and listed in each submission.
class Client {
 public:
  static constexpr uint64_t kBufferBytes = 16384;

  Client();

  /// The errno, or 0.
  int call(unsigned long request, void* argument) const;
  /// The value of an I915_PARAM, or the negated errno.
  int parameter(int name) const;
  Buffer create_buffer();
  uint32_t create_sync_object() const;
  int wait(const Buffer& buffer, int64_t timeout_ns = -1) const;
  uint32_t hangs() const;

  cmd::Packet packet(const cmd::Layout& layout) const { return {gen, layout}; }
  void emit(const cmd::Packet& packet);
  void store(uint64_t address, uint32_t value);
  void load_register(uint32_t offset, uint32_t value);
  void store_register(uint32_t offset, uint64_t address);
  void stall();
  /// Blocks the engine until the first dword of `gate` is 1.
  void wait_for(const Buffer& gate);
  /// Everything that a walker needs but L3.
  void set_up_kernel(const std::vector<hw::Instruction>& kernel, uint32_t shared_bytes = 0);
  /// A walker of one SIMD8 thread for each group.
  cmd::Packet walker(uint32_t groups) const;

  /// Ends the batch and starts another. Returns the errno, or 0.
  int submit(const std::function<void(drm_i915_gem_execbuffer2&)>& adjust = {});
  /// Submits, and waits.
  void run();

  int descriptor;
  const hw::Gpu* gpu;
  hw::Gen gen;
  uint32_t context = 0;
  std::vector<drm_i915_gem_exec_object2> objects;
  std::vector<uint32_t> commands;
  Buffer data;
  Buffer last_batch;
  int out_fence = -1;

 private:
  uint64_t next_address_ = 0x100000;
};

/// Runs the current test again under gensim, where it runs `body` instead of returning. A test may
/// call this once. It fails if `body` does.
Outcome under_gensim(std::vector<std::string> options, const std::function<void(Client&)>& body);

/// As above, and the GPU must not fault.
void on_gpu(const std::string& gpu, const std::function<void(Client&)>& body);
/// As above, but the batch that `body` leaves must fault with this message.
void expect_fault(const std::string& gpu, const std::string& message,
                  const std::function<void(Client&)>& body);

std::vector<hw::Instruction> empty_kernel();

}  // namespace genvk::sim
