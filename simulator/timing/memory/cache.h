#pragma once

#include <cstdint>
#include <vector>

#include "simulator/timing/machine/parameters.h"

namespace genvk::sim::timing {

/// Names a cache line, whatever address its object has. Never zero.
using Tag = uint64_t;

/// The tags of a set-associative cache that evicts the least recently used line.
class Cache {
 public:
  struct Entry {
    Tag tag : 63 = 0;
    uint64_t is_dirty : 1 = 0;
    /// The cycle when the line's data arrives. An earlier access hits, and waits until then.
    Cycle ready_at = 0;
  };

  struct Lookup {
    Entry& entry;
    bool hit;
    Tag to_write_back;  ///< The dirty line that made room, or zero.
  };

  explicit Cache(unsigned bytes);

  /// Brings the line in if it is missing.
  Lookup touch(Tag tag);
  /// Drops the dirty lines, and gives them.
  std::vector<Tag> take_dirty_lines();
  void clear();

 private:
  unsigned sets_;
  unsigned ways_;
  std::vector<Entry> entries_;  ///< In each set, the most recent first.
};

}  // namespace genvk::sim::timing
