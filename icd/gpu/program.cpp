#include "icd/gpu/program.h"

#include <algorithm>
#include <cstring>

#include "hardware/commands/memory_setup.h"
#include "hardware/commands/pipeline.h"
#include "hardware/commands/state.h"
#include "icd/align.h"
#include "icd/gpu/pace.h"

namespace genvk::icd {
namespace {

namespace cmd = hw::cmd;

uint64_t constant_data_offset(const codegen::Kernel& kernel) {
  return align_up(kernel.code.size(), kUniformBlockBytes);
}

uint32_t pushed_bytes(const codegen::Kernel& kernel) {
  return align_up(kernel.interface.pushed_words.size() * sizeof(uint32_t), kRegisterBytes);
}

/// The part of the payload that is the same for all threads, and the part that is not.
uint32_t common_bytes(const codegen::Kernel& kernel) {
  return pushed_bytes(kernel) +
         align_up(kernel.constants.size() * sizeof(uint32_t), kRegisterBytes);
}
uint32_t own_bytes(const codegen::Kernel& kernel) {
  return align_up(kernel.simd_width * sizeof(uint16_t), kRegisterBytes);
}

cmd::Packet pack_interface_descriptor(const hw::Traits& traits, const codegen::Kernel& kernel,
                                      uint64_t kernel_offset, uint32_t threads) {
  namespace id = cmd::interface_descriptor;
  constexpr size_t kMaxPrefetchedSurfaces = 31;
  const ir::Interface& interface = kernel.interface;
  const uint32_t common = common_bytes(kernel) / kRegisterBytes;
  const uint32_t own = own_bytes(kernel) / kRegisterBytes;
  cmd::Packet packet(traits.gen, id::kLayout);
  packet.set(id::kKernel, kernel_offset).set(id::kThreads, threads);
  packet.set(id::kBindingCount, std::min(interface.binding_table.size(), kMaxPrefetchedSurfaces));
  packet.set(id::kBarrier, kernel.uses_barrier);
  packet.set(id::kSharedSize, cmd::encode_shared_size(traits.gen, interface.shared_bytes));
  // Each thread gets its indices even if the kernel ignores it: neither Mesa nor Intel's runtime
  // ever sends cross-thread constants without a register of the thread's own.
  packet.set(id::kCrossThreadRegisters, common);
  packet.set(id::kPerThreadRegisters, traits.cross_thread_constants ? own : common + own);
  return packet;
}

cmd::Packet pack_walker(hw::Gen gen, uint32_t simd_width, uint32_t invocations, uint32_t threads) {
  namespace walker = cmd::gpgpu_walker;
  const uint32_t last_thread_lanes = invocations - (threads - 1) * simd_width;
  cmd::Packet packet(gen, walker::kLayout);
  packet.set(walker::kSimdSize, simd_width / 16).set(walker::kLastThreadX, threads - 1);
  packet.set(walker::kRightMask, ~0U >> (32 - last_thread_lanes)).set(walker::kBottomMask, ~0U);
  return packet;
}

}  // namespace

Program::Program(GpuResources& resources, const codegen::Kernel& kernel)
    : memory_(resources.kernel_heap(),
              constant_data_offset(kernel) + kernel.interface.constant_data.size()),
      scratch_(resources.scratch_space(kernel.scratch_bytes, shared_buffers_)),
      uses_shared_memory_(kernel.interface.shared_bytes != 0),
      interface_descriptor_(resources.gen(), cmd::interface_descriptor::kLayout),
      walker_(resources.gen(), cmd::gpgpu_walker::kLayout),
      pace_(std::make_shared<Pace>(resources.gpu(), kernel)) {
  const ir::Interface& interface = kernel.interface;
  const hw::Traits& traits = resources.gpu().traits;
  const uint64_t data_offset = constant_data_offset(kernel);
  auto* bytes = reinterpret_cast<uint8_t*>(memory_.data());
  std::ranges::copy(kernel.code, bytes);
  std::ranges::copy(interface.constant_data, bytes + data_offset);
  constant_data_ = buffer_descriptor(resources, memory_.address() + data_offset,
                                     interface.constant_data.size(), kUniformBlockBytes);

  const uint32_t threads = divide_up(interface.invocations(), kernel.simd_width);
  interface_descriptor_ =
      pack_interface_descriptor(traits, kernel, memory_.address().offset, threads);
  walker_ = pack_walker(traits.gen, kernel.simd_width, interface.invocations(), threads);
  lay_out_curbe(kernel, threads, traits.cross_thread_constants);
}

void Program::lay_out_curbe(const codegen::Kernel& kernel, uint32_t threads, bool cross_thread) {
  const uint32_t thread_stride = own_bytes(kernel) + (cross_thread ? 0 : common_bytes(kernel));
  fixed_offset_ = pushed_bytes(kernel);
  curbe_bytes_ =
      align_up(common_bytes(kernel) + (threads - 1) * thread_stride + own_bytes(kernel), 64);
  fixed_part_.resize((curbe_bytes_ - fixed_offset_) / sizeof(uint32_t));
  const uint32_t indices = (common_bytes(kernel) - fixed_offset_) / sizeof(uint32_t);
  for (uint32_t thread = 0; thread < threads; ++thread) {
    uint32_t* part = &fixed_part_[thread * thread_stride / sizeof(uint32_t)];
    if (thread == 0 || !cross_thread) {
      pushed_offsets_.push_back(thread * thread_stride);
      std::ranges::copy(kernel.constants, part);
    }
    for (uint32_t lane = 0; lane < kernel.simd_width; ++lane)
      part[indices + lane / 2] |= (thread * kernel.simd_width + lane) << lane % 2 * 16;
  }

  for (const uint16_t argument : kernel.interface.pushed_words) {
    const uint32_t axis = (argument - ir::argument::kNumWorkgroups) / sizeof(uint32_t);
    if (axis < 3) {
      const uint32_t offset = pushed_.size() * sizeof(uint32_t);
      for (const uint32_t copy : pushed_offsets_) count_slots_.push_back({copy + offset, axis});
    }
    reads_surface_arguments_ |=
        argument >= ir::argument::kSurfaceSizes && argument < ir::argument::kSetSlots;
    pushed_.push_back(argument / sizeof(uint32_t));
  }
}

void Program::write_curbe(const Arguments& arguments, std::byte* curbe) const {
  std::memcpy(curbe + fixed_offset_, fixed_part_.data(), curbe_bytes_ - fixed_offset_);
  for (const uint32_t offset : pushed_offsets_) {
    auto* word = reinterpret_cast<uint32_t*>(curbe + offset);
    for (const uint16_t index : pushed_) *word++ = arguments[index];
  }
}

}  // namespace genvk::icd
