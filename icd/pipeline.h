#pragma once

#include <span>
#include <vector>

#include "icd/gpu/program.h"
#include "icd/pipeline_cache.h"

namespace genvk::icd {

/// Where an entry of a kernel's binding table or sampler table comes from.
struct TableSource {
  enum class Kind : uint8_t {
    /// Descriptor `index` of `set`, as it is.
    Plain,
    /// The same, moved by the set's dynamic offset `dynamic_index`.
    Dynamic,
    /// The same, as the integer format of its texel size.
    RawBits,
    /// The same, as the surface that gathers use.
    Gathered,
    ConstantData,
    /// The pipeline's own descriptor `index`, of a buffer that the driver supplies.
    DriverBuffer,
    /// Made for each dispatch, from the entries that are RawBits.
    TexelPlacements,
    /// Made for each dispatch, from the kernel's constant data and all the entries' sizes.
    SurfaceArguments,
    /// An element that the shader's array has and the layout's lacks.
    Null,
  };

  Kind kind = Kind::Null;
  uint8_t set = 0;
  uint8_t granule = 0;
  uint32_t index = 0;
  uint32_t dynamic_index = 0;
};

class Pipeline : public Object {
 public:
  Pipeline(GpuResources& resources, SharedKernel kernel, const PipelineLayout& layout);

  const codegen::Kernel& kernel() const { return *kernel_; }
  const Program& program() const { return program_; }
  std::span<const TableSource> surfaces() const { return surfaces_; }
  std::span<const TableSource> samplers() const { return samplers_; }
  const Descriptor& driver_buffer(uint32_t index) const { return driver_buffers_[index]; }
  /// As Launch::inline_bytes.
  uint32_t inline_bytes() const { return inline_bytes_; }

 private:
  TableSource resolve(const ir::Surface& surface, const PipelineLayout& layout);
  TableSource resolve_driver_buffer(const ir::Surface& surface, GpuResources& resources);

  SharedKernel kernel_;
  Program program_;
  std::vector<TableSource> surfaces_;
  std::vector<TableSource> samplers_;
  SharedBuffers shared_buffers_;
  std::vector<Descriptor> driver_buffers_;
  uint32_t inline_bytes_ = 0;
};

}  // namespace genvk::icd
