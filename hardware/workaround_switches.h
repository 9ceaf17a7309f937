// The workarounds that can be turned on or off at run time, to learn on silicon whether one is
// missing or at fault. The others are built into the driver for every GPU, or change what the
// compiler and the driver agree on.
#pragma once

#include <array>
#include <string_view>

#include "hardware/workarounds.h"

namespace genvk::hw {

struct WorkaroundSwitch {
  enum Flag : unsigned {
    /// Every GPU has the instructions and commands that it uses, so it can be turned on anywhere.
    kPortable = 1,
    /// Without it, a GPU that needs it gives wrong results at worst, and does not hang.
    kOnlyResults = 2,
  };

  std::string_view name;
  bool Workarounds::* member;
  unsigned flags = 0;
};

inline constexpr auto kWorkaroundSwitches = [] {
  using enum WorkaroundSwitch::Flag;
#define GENVK_SWITCH(name, flags) \
  WorkaroundSwitch { #name, &Workarounds::name, flags }
  return std::array{
      GENVK_SWITCH(restricted_compare, kPortable),
      GENVK_SWITCH(unread_flag_hangs_thread_end, kPortable),
      GENVK_SWITCH(compare_releases_flag_early, kOnlyResults),
      GENVK_SWITCH(else_may_skip_endif, 0),
      GENVK_SWITCH(word_source_needs_low_lanes, kOnlyResults),
      GENVK_SWITCH(words_widen_only_to_integers, kOnlyResults),
      GENVK_SWITCH(mach_reads_accumulator_at_destination, kPortable | kOnlyResults),
      GENVK_SWITCH(half_mad_needs_aligned_sources, kPortable | kOnlyResults),
      GENVK_SWITCH(half_mad_repeats_pairs, kPortable | kOnlyResults),
      GENVK_SWITCH(math_needs_nearest_rounding, kPortable | kOnlyResults),
      GENVK_SWITCH(min_max_flushes_double_denormals, kPortable | kOnlyResults),
      GENVK_SWITCH(min_max_passes_signalling_nan, kPortable | kOnlyResults),
      GENVK_SWITCH(barrier_needs_cleared_n0, 0),
      GENVK_SWITCH(block_reads_ignore_bounds, kPortable),
      GENVK_SWITCH(gather_misreads_rg32, kOnlyResults),
      GENVK_SWITCH(typed_reads_outside_lose_alpha, kOnlyResults),
      GENVK_SWITCH(typed_atomics_ignore_null_surfaces, 0),
      GENVK_SWITCH(kernel_sets_shared_memory_index, kOnlyResults),
      GENVK_SWITCH(select_needs_no_color_state, 0),
      GENVK_SWITCH(select_needs_front_end_state, kPortable),
      GENVK_SWITCH(front_end_state_needs_flush, kPortable),
      GENVK_SWITCH(l3_change_needs_l3_flush, 0),
      GENVK_SWITCH(flush_needs_read_back, kOnlyResults),
      GENVK_SWITCH(post_sync_write_needs_earlier_stall, 0),
      GENVK_SWITCH(invalidation_needs_flush, kPortable),
  };
#undef GENVK_SWITCH
}();

}  // namespace genvk::hw
