#include "simulator/command_streamer/rules/hazards.h"

#include <algorithm>

#include "simulator/command_streamer/rules/batch_fault.h"

namespace genvk::sim {
namespace {

constexpr Use kUses[] = {Use::Read, Use::Write, Use::Atomic};
constexpr std::string_view kCacheNames[] = {"data",     "render", "texture",
                                            "constant", "state",  "instruction"};
constexpr std::string_view kVerbs[] = {"reads", "writes", "updates"};

std::string_view name_of(Cache cache) { return kCacheNames[static_cast<size_t>(cache)]; }
std::string_view verb_of(Use use) { return kVerbs[static_cast<size_t>(use)]; }

ByteSet range(uint64_t address, uint64_t bytes) {
  ByteSet set;
  set.add(address, bytes);
  return set;
}

}  // namespace

bool Hazards::is_clean() const {
  return posted_.empty() && texture_formats_.empty() &&
         std::ranges::all_of(running_, &ByteSet::empty) &&
         std::ranges::all_of(caches_, [](const Contents& cache) {
           return cache.dirty.empty() && cache.stale.empty();
         });
}

void Hazards::check(const ByteSet& bytes, std::optional<Cache> cache, Use use) {
  const auto refuse = [&](const ByteSet& earlier, auto... words) {
    const std::optional<uint64_t> address = bytes.find_common(earlier);
    if (!address) return;
    std::string why;
    ((why += words), ...);
    throw BatchFault("it {} {:#x}, {}", verb_of(use), *address, why);
  };
  for (const Use earlier : kUses) {
    if (use == earlier && use != Use::Write) continue;
    refuse(running_[static_cast<size_t>(earlier)], "which a walker that may still run ",
           verb_of(earlier), ": a stall is missing");
  }
  if (cache)
    refuse(posted_,
           "where a write of the command streamer may not have landed: ", "a stall is missing");
  for (const Cache other : kWriteCaches) {
    if (other == cache) continue;
    refuse(contents(other).dirty, "whose new value may still be in the ", name_of(other),
           " cache: a flush of it is missing, or is not waited for");
  }
  if (cache && use != Use::Write) {
    refuse(contents(*cache).stale, "whose old value may still be in the ", name_of(*cache),
           " cache: an invalidation is missing, or comes before the write is in memory");
  }
}

void Hazards::note_write(const ByteSet& bytes, std::optional<Cache> cache) {
  for (const Cache other : kWriteCaches) {
    Contents& theirs = contents(other);
    other == cache ? theirs.dirty.add(bytes) : theirs.stale.add_common(bytes, theirs.cached);
  }
  for (const Cache other : kReadOnlyCaches) contents(other).stale.add(bytes);
}

void Hazards::walk(const Accesses& accesses) {
  const auto for_each_set = [&](auto action) {
    for (size_t index = 0; index < kCacheCount; ++index) {
      const auto cache = static_cast<Cache>(index);
      for (const Use use : kUses) {
        if (!accesses.of(cache, use).empty()) action(accesses.of(cache, use), cache, use);
      }
    }
  };
  for_each_set([this](const ByteSet& bytes, Cache cache, Use use) { check(bytes, cache, use); });
  for_each_set([this](const ByteSet& bytes, Cache cache, Use use) {
    running_[static_cast<size_t>(use)].add(bytes);
    if (std::ranges::count(kWriteCaches, cache) != 0) contents(cache).cached.add(bytes);
    if (use != Use::Read) note_write(bytes, cache);
  });
  texture_formats_.walk(accesses);
  // A flush that nothing has waited for does not cover this walker's writes, so forget it.
  for (Contents& cache : caches_) cache.is_flushing = false;
  read_back_.reset();
}

void Hazards::read(uint64_t address, uint64_t bytes) {
  if (address == read_back_) finish_flushes();
  check(range(address, bytes), std::nullopt, Use::Read);
}

void Hazards::write(uint64_t address, uint64_t bytes) {
  const ByteSet written = range(address, bytes);
  check(written, std::nullopt, Use::Write);
  note_write(written, std::nullopt);
  posted_.add(written);
}

void Hazards::load_state(uint64_t address, uint64_t bytes) {
  check(range(address, bytes), Cache::State, Use::Read);
}

/// Invalidates a read-only cache. Bytes whose new value has not reached memory stay stale, because
/// the cache can fetch the old value again.
void Hazards::invalidate(Cache cache) {
  ByteSet& stale = contents(cache).stale;
  stale = posted_;
  for (const Cache other : kWriteCaches) stale.add(contents(other).dirty);
}

void Hazards::finish_flushes() {
  for (Contents& cache : caches_) {
    if (cache.is_flushing) cache = {};
  }
  read_back_.reset();
}

/// Invalidations happen as the command is parsed, and flushes when earlier work has ended: the
/// Ivy Bridge manual, volume 1 part 7, "L3 Invalidation and Flush Flows".
void Hazards::pipe_control(const PipeControl& command) {
  texture_formats_.pipe_control(command);
  for (const Cache cache : kReadOnlyCaches) {
    if (command.empties(cache)) invalidate(cache);
  }
  for (const Cache cache : kWriteCaches) contents(cache).is_flushing |= command.empties(cache);
  if (!command.stalls()) return;
  for (ByteSet& bytes : running_) bytes.clear();
  posted_.clear();
  if (!pedantic_ || (command.writes() && !needs_read_back_)) {
    finish_flushes();
  } else if (command.writes()) {
    read_back_ = command.address();
  }
}

}  // namespace genvk::sim
