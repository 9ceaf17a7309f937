#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "simulator/node/device/storage.h"

namespace genvk::sim {

/// A DRM sync object: empty, one fence, or a timeline of them.
class SyncObject {
 public:
  /// A pending wait for a timeline point. It keeps the first fence that appears for the point, even
  /// if the object is then reset.
  struct Watch {
    uint64_t point = 0;
    std::optional<Fence> fence;
  };

  /// Returns the fence of `point`, or nothing if it has not been submitted. Point 0 means the
  /// latest fence.
  std::optional<Fence> find(uint64_t point) const {
    if (links_.empty() || point > links_.back().point) return std::nullopt;
    if (point == 0) return links_.back().fence;
    return std::ranges::lower_bound(links_, point, {}, &Link::point)->fence;
  }

  uint64_t last_submitted() const { return links_.empty() ? 0 : links_.back().point; }

  uint64_t last_signalled(Fence completed) const {
    const auto pending = std::ranges::upper_bound(links_, completed, {}, &Link::fence);
    return pending == links_.begin() ? 0 : std::prev(pending)->point;
  }

  /// Attaches `fence` to `point`. Point 0 replaces all that the object held. Any other point
  /// signals only after those before it.
  void signal(uint64_t point, Fence fence, Fence completed) {
    if (point == 0) links_.clear();
    while (links_.size() > 1 && links_[1].fence <= completed) links_.pop_front();
    links_.push_back({std::max(point, last_submitted()), std::max(fence, find(0).value_or(0))});
    for (Watch* watch : watches_) {
      if (!watch->fence) watch->fence = find(watch->point);
    }
  }

  void reset() { links_.clear(); }
  void add_watch(Watch& watch) { watches_.push_back(&watch); }
  void remove_watch(Watch& watch) { std::erase(watches_, &watch); }

 private:
  struct Link {
    uint64_t point;
    Fence fence;
  };

  std::deque<Link> links_;
  std::vector<Watch*> watches_;
};

}  // namespace genvk::sim
