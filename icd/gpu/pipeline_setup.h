// The state of the GPGPU pipeline that lasts over many dispatches.
#pragma once

#include "icd/gpu/batch.h"
#include "icd/gpu/program.h"
#include "icd/gpu/synchronizer.h"

namespace genvk::icd {

/// Other programs' batches run between ours, so each batch starts from the empty setup.
struct PipelineSetup {
  bool is_empty() const { return state_heap == nullptr; }
  /// Whether `program` can run as it is, with its states in `heap`.
  bool serves(const Program& program, const drm::Bo& heap) const;
  /// The setup that does. Each change drains the GPU, so sizes only grow.
  PipelineSetup widened_for(const GpuResources& resources, const Program& program,
                            const drm::Bo& heap) const;

  const drm::Bo* state_heap = nullptr;
  const drm::Bo* instruction_heap = nullptr;
  /// Where `state_heap` starts, from the dynamic state base.
  uint32_t dynamic_offset = 0;
  uint32_t curbe_capacity = 0;
  ScratchSpace scratch;
  bool l3_has_shared_memory = false;
};

/// Emits the commands that take the GPU from one setup to the other.
void change_setup(const GpuResources& resources, Batch& batch, Synchronizer& sync,
                  const PipelineSetup& from, const PipelineSetup& to);

}  // namespace genvk::icd
