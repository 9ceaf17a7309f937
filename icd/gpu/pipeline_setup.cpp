#include "icd/gpu/pipeline_setup.h"

#include <algorithm>

#include "codegen/debug_flags.h"
#include "hardware/commands/memory_setup.h"
#include "hardware/commands/pipeline.h"
#include "hardware/commands/registers.h"

namespace genvk::icd {
namespace {

namespace cmd = hw::cmd;

/// "Software must clear the COLOR_CALC_STATE Valid field" before it selects the GPGPU pipeline.
constexpr cmd::ByGen<bool> kClearColorStateBeforeSelect{false, true};
/// GPGPU threads use no URB entries, but from Gen8 on the least legal count and size are given.
constexpr cmd::ByGen<uint8_t> kUrbEntries{0, 2};
/// Enough for 64 threads and all the push constants, so that few kernels need it raised.
constexpr uint32_t kLeastCurbeCapacity = 4096;

/// Kernels that outgrow the largest space share its size code, and differ in their buffers.
bool covers(const ScratchSpace& space, const ScratchSpace& needed) {
  return needed.bo == nullptr || (space.bo != nullptr && space.size_code >= needed.size_code &&
                                  space.bo->size() >= needed.bo->size());
}

class SetupWriter {
 public:
  SetupWriter(const GpuResources& resources, Batch& batch, Synchronizer& sync)
      : resources_(resources), batch_(batch), sync_(sync) {}

  void select_pipeline();
  void configure_l3(bool shared_memory);
  void set_heaps(const drm::Bo& state_heap, const drm::Bo& instruction_heap);
  void configure_front_end(const PipelineSetup& setup);

 private:
  const GpuResources& resources_;
  Batch& batch_;
  Synchronizer& sync_;
};

/// Write caches must be flushed, and then read-only ones invalidated, before the pipeline changes.
void SetupWriter::select_pipeline() {
  namespace select = cmd::pipeline_select;
  constexpr uint32_t kChangePipelineAlone = 3;
  if (kClearColorStateBeforeSelect[batch_.gen()]) {
    batch_.emit(batch_.packet(cmd::cc_state_pointers::kLayout));
  }
  sync_.flush_all();
  sync_.invalidate_all();
  batch_.emit(batch_.packet(select::kLayout)
                  .set(select::kPipeline, select::Pipeline::Gpgpu)
                  .set(select::kMask, kChangePipelineAlone));
  if (const auto mode = cmd::gpgpu_barrier_mode(resources_.gpu()))
    batch_.load_register(mode->offset, mode->value);
  // The kernel's default lets one walker hold the GPU to its end. Mid-thread preemption would
  // need a routine of ours to save the threads.
  if (resources_.gpu().traits.preemption && !codegen::debug_flags().unbroken) {
    batch_.load_register(cmd::reg::kPreemption,
                         cmd::reg::preemption_write(cmd::reg::PreemptionLevel::ThreadGroup));
  }
}

/// L3 may be divided anew only while it is idle and empty. The second flush awaits the
/// invalidation.
void SetupWriter::configure_l3(bool shared_memory) {
  sync_.flush_all();
  sync_.invalidate_all();
  sync_.flush_all();
  for (const auto [offset, value] : cmd::l3_setup(resources_.gpu(), shared_memory)) {
    batch_.load_register(offset, value);
  }
}

void SetupWriter::set_heaps(const drm::Bo& state_heap, const drm::Bo& instruction_heap) {
  namespace sba = cmd::state_base_address;
  constexpr uint32_t kMostPages = 0xfffff;
  sync_.flush_all();

  cmd::Packet packet = batch_.packet(sba::kLayout).set(sba::kStatelessMocs, resources_.mocs());
  const auto set_heap = [&](const sba::Heap& heap, const drm::Bo* bo) {
    packet.set(heap.modify, 1).set(heap.mocs, resources_.mocs()).set(heap.modify_limit, 1);
    // On Gen7 a bound of zero should mean none, but border colours are checked against it.
    packet.set(heap.upper_bound, kMostPages * kPageBytes);
    packet.set(heap.size, bo != nullptr ? bo->size() / kPageBytes : kMostPages);
    if (bo != nullptr) batch_.set_address(packet, heap.base, {bo});
  };
  set_heap(sba::kGeneral, nullptr);  // At zero, so that scratch space has plain addresses.
  set_heap(sba::kSurface, &state_heap);
  if (resources_.has_descriptor_heap()) {
    // A kernel finds a bindless sampler from the dynamic state base, so that cannot move.
    const uint64_t base = resources_.descriptor_heap().base().value();
    set_heap(sba::kDynamic, nullptr);
    packet.set(sba::kDynamic.base, base).set(sba::kBindlessBase, base);
    packet.set(sba::kBindlessModify, 1).set(sba::kBindlessMocs, resources_.mocs());
    packet.set(sba::kBindlessSize, ir::heap::kSlots - 1);
  } else {
    set_heap(sba::kDynamic, &state_heap);
  }
  set_heap(sba::kIndirect, nullptr);
  set_heap(sba::kInstruction, &instruction_heap);
  batch_.emit(packet);

  // The caches hold states and instructions by their offsets from the old bases.
  sync_.invalidate_all();
}

void SetupWriter::configure_front_end(const PipelineSetup& setup) {
  namespace vfe = cmd::media_vfe_state;
  sync_.stall();  // "A stalling PIPE_CONTROL is required before MEDIA_VFE_STATE."
  cmd::Packet packet = batch_.packet(vfe::kLayout);
  packet.set(vfe::kGpgpuMode, 1).set(vfe::kBypassGateway, 1).set(vfe::kResetGatewayTimer, 1);
  packet.set(vfe::kMaxThreadsLessOne, resources_.gpu().max_threads() - 1);
  packet.set(vfe::kUrbEntries, kUrbEntries[batch_.gen()]);
  packet.set(vfe::kUrbEntrySize, kUrbEntries[batch_.gen()]);
  packet.set(vfe::kCurbeSize, setup.curbe_capacity / kRegisterBytes);
  if (setup.scratch.bo != nullptr) {
    packet.set(vfe::kScratchSize, setup.scratch.size_code);
    batch_.set_address(packet, vfe::kScratchBase, {setup.scratch.bo});
  }
  batch_.emit(packet);
}

}  // namespace

bool PipelineSetup::serves(const Program& program, const drm::Bo& heap) const {
  return state_heap == &heap && instruction_heap == &program.instruction_heap() &&
         curbe_capacity >= program.curbe_bytes() && covers(scratch, program.scratch()) &&
         (!program.uses_shared_memory() || l3_has_shared_memory);
}

PipelineSetup PipelineSetup::widened_for(const GpuResources& resources, const Program& program,
                                         const drm::Bo& heap) const {
  const uint64_t dynamic_base =
      resources.has_descriptor_heap() ? resources.descriptor_heap().base().value() : heap.address();
  return {.state_heap = &heap,
          .instruction_heap = &program.instruction_heap(),
          .dynamic_offset = static_cast<uint32_t>(heap.address() - dynamic_base),
          .curbe_capacity = std::max({curbe_capacity, program.curbe_bytes(), kLeastCurbeCapacity}),
          .scratch = covers(scratch, program.scratch()) ? scratch : program.scratch(),
          // Shared memory takes ways from the cache, but once it has them it keeps them.
          .l3_has_shared_memory = l3_has_shared_memory || program.uses_shared_memory()};
}

void change_setup(const GpuResources& resources, Batch& batch, Synchronizer& sync,
                  const PipelineSetup& from, const PipelineSetup& to) {
  SetupWriter writer(resources, batch, sync);
  if (from.is_empty() || from.l3_has_shared_memory != to.l3_has_shared_memory)
    writer.configure_l3(to.l3_has_shared_memory);
  if (from.is_empty()) writer.select_pipeline();
  if (from.state_heap != to.state_heap || from.instruction_heap != to.instruction_heap)
    writer.set_heaps(*to.state_heap, *to.instruction_heap);
  writer.configure_front_end(to);
}

}  // namespace genvk::icd
