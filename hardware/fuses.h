// Where a part's subslices and EUs can lie, once fuses have removed some, and how its threads are
// then numbered. In every table, zero stands for the count that the part itself has.
#pragma once

#include "hardware/traits.h"

namespace genvk::hw {

struct Fuses : ByFamily {
  constexpr explicit Fuses(const Traits& traits) : ByFamily(traits) {}

  // The sizes of the masks that Linux reads from the fuses, and reports (intel_sseu_set_info).

  uint8_t slice_bits = value<uint8_t>({{kGen7 | kHsw | kChv | kBxt, 0}, {kBdw | kSkl, 3}});
  /// One mask serves all slices. Up to Haswell there is none, and the PCI id gives the subslices.
  uint8_t subslice_bits =
      value<uint8_t>({{kGen7 | kHsw, 0}, {kChv, 2}, {kBdw | kBxt, 3}, {kSkl, 4}});
  uint8_t eu_bits = value<uint8_t>({{kGen7 | kHsw, 0}, {kGen8 | kGen9, 8}});

  // A thread's id counts slices, subslices, EUs and threads by their positions, so it has gaps. The
  // sizes are those that Mesa's init_max_scratch_ids leaves room for.

  uint8_t eu_ids_per_subslice =
      value<uint8_t>({{kGen7 | kBdw | kBxt, 0}, {kHsw, 16}, {kChv | kSkl, 8}});
  uint8_t thread_ids_per_eu = value<uint8_t>({{kGen7 | kGen8 | kGen9, 0}, {kHsw, 8}});
};

}  // namespace genvk::hw
