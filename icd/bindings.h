// What the application has bound in a command buffer, and the launch that it makes.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "icd/descriptor_set.h"
#include "icd/gpu/encoder.h"
#include "icd/limits.h"
#include "icd/pipeline.h"

namespace genvk::icd {

class Bindings {
 public:
  explicit Bindings(const GpuResources& resources) : resources_(resources) {}

  void bind_pipeline(const Pipeline& pipeline);
  void bind_sets(uint32_t first, std::span<const VkDescriptorSet> sets, const uint32_t* offsets);
  /// The set for pushed descriptors to be written to.
  DescriptorSet& push_set(const PipelineLayout& layout, uint32_t index);
  void push_constants(uint32_t offset, std::span<const std::byte> bytes);
  void set_grid(const GroupCounts& base, const GroupCounts& counts);

  /// Valid until the next call of any of these functions. The encoder must be given it.
  Launch take_launch();
  /// The encoder has run a kernel that is not the application's.
  void mark_all_new() { changes_ = kAllNew; }
  void reset();

 private:
  struct BoundSet {
    const DescriptorSet* set = nullptr;
    std::vector<uint32_t> dynamic_offsets;
  };

  bool set_argument(uint32_t offset, const GroupCounts& value);
  void set_heap_arguments(uint32_t index, const DescriptorSet& set);
  const Descriptor& resolve(const TableSource& source);
  const Descriptor& place_texels();
  const Descriptor& place_surface_arguments();
  void resolve_samplers();
  void resolve_tables();
  void set_surface_arguments();

  const GpuResources& resources_;
  const Pipeline* pipeline_ = nullptr;
  uint8_t changes_ = kAllNew;
  std::array<BoundSet, kMaxDescriptorSets> sets_;
  std::optional<DescriptorSet> pushed_set_;
  Arguments arguments_{};
  std::vector<const Descriptor*> surfaces_;
  std::vector<const Descriptor*> samplers_;
  /// Those of `surfaces_` and `samplers_` that no set holds as they are.
  std::vector<Descriptor> derived_;
  /// The contents of ir::DriverBuffer::TexelPlacements.
  std::vector<std::byte> placements_;
  /// The contents of ir::DriverBuffer::SurfaceArguments, if the kernel has it.
  std::vector<uint8_t> loaded_arguments_;
};

}  // namespace genvk::icd
