// One chip: a model of GPU, less the subslices and EUs that its fuses have removed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hardware/gpu.h"

namespace genvk::sim {

class Part {
 public:
  /// The masks name the units that exist; zero and an empty list give the whole model. The
  /// subslices take `eu_masks` in turn. Throws std::invalid_argument if there can be no such chip.
  Part(const hw::Gpu& model, uint32_t subslice_mask, std::span<const uint32_t> eu_masks);

  /// The model, with only the subslices that exist. Each runs as many threads as the largest.
  const hw::Gpu& gpu() const { return gpu_; }
  /// The sizes of the masks in the kernel's description of this chip.
  const hw::Topology& positions() const { return positions_; }
  uint32_t slice_mask() const { return (1U << gpu_.topology.slices) - 1; }
  /// The same in every slice that exists.
  uint32_t subslice_mask() const { return subslice_mask_; }
  /// Zero for a subslice that does not exist.
  uint32_t eu_mask(uint32_t slice, uint32_t subslice) const {
    return eu_masks_[slice * positions_.subslices_per_slice + subslice];
  }
  uint32_t eus() const;

  /// The id of each of the gpu().max_threads() slots for a thread. Empty where ids have no gaps.
  std::vector<uint16_t> thread_ids(bool highest_first) const;

 private:
  void place_subslices(uint32_t mask);
  void place_eus(std::span<const uint32_t> masks);

  hw::Gpu gpu_;
  hw::Topology positions_;
  uint32_t subslice_mask_ = 0;
  std::vector<uint32_t> eu_masks_;
};

}  // namespace genvk::sim
