// Detects missing stalls, cache flushes and invalidations between the commands of a batch.
//
// Simulated memory is coherent and each walker ends before the next command, so such a mistake
// would never change a result. Instead, this tracks read-after-write, write-after-read and
// write-after-write hazards with shadow state: sets of the bytes that running walkers use, and of
// the bytes that are dirty or stale in each cache. A byte leaves a set only when a PIPE_CONTROL
// makes that safe. An access that meets a conflicting set is a fault.
//
// For example, to sample what an earlier walker wrote through the data cache:
//
//   walker writes X                X is in use, dirty in the data cache, stale in the texture cache
//   PIPE_CONTROL stall, flush      X is only stale
//   PIPE_CONTROL invalidate        X is in no conflicting set
//   walker samples X               legal; a fault if either PIPE_CONTROL is left out
#pragma once

#include <array>
#include <optional>

#include "simulator/command_streamer/rules/pipe_control.h"
#include "simulator/command_streamer/rules/texture_formats.h"
#include "simulator/core/accesses.h"

namespace genvk::sim {

/// Lives for one batch: the kernel invalidates every cache before it, and flushes after it.
/// Each function throws a BatchFault that names what is missing.
class Hazards {
 public:
  /// With `pedantic`, a flush counts only if it is the manuals' whole end-of-pipe sequence.
  Hazards(const hw::Traits& traits, bool pedantic)
      : needs_read_back_(traits.workarounds.flush_needs_read_back), pedantic_(pedantic) {}

  /// Whether nothing is in use, dirty or stale, so that the next walker cannot meet a hazard.
  bool is_clean() const;

  void walk(const Accesses& accesses);
  void pipe_control(const PipeControl& command);
  /// The command streamer's own accesses, which go through no cache.
  void read(uint64_t address, uint64_t bytes);
  void write(uint64_t address, uint64_t bytes);
  /// The front end's reads of constants and interface descriptors.
  void load_state(uint64_t address, uint64_t bytes);

 private:
  struct Contents {
    /// The bytes accessed since the last flush. Only writable caches track this: a read-only cache
    /// is assumed to hold any byte.
    ByteSet cached;
    ByteSet dirty;  ///< Written, and not known to be in memory.
    /// The bytes that were written through another path while this cache may have held them.
    ByteSet stale;
    bool is_flushing = false;
  };

  Contents& contents(Cache cache) { return caches_[static_cast<size_t>(cache)]; }
  void check(const ByteSet& bytes, std::optional<Cache> cache, Use use);
  void note_write(const ByteSet& bytes, std::optional<Cache> cache);
  void invalidate(Cache cache);
  void finish_flushes();

  bool needs_read_back_;
  bool pedantic_;
  /// The bytes that walkers have accessed since the last stall, indexed by Use.
  std::array<ByteSet, kUseCount> running_;
  /// What the command streamer has written since the last stall.
  ByteSet posted_;
  std::array<Contents, kCacheCount> caches_;
  TextureFormats texture_formats_;
  /// The address of the post-sync write that must be read back before the pending flushes count as
  /// complete.
  std::optional<uint64_t> read_back_;
};

}  // namespace genvk::sim
