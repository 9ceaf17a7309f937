#pragma once

#include "simulator/core/stale_caches.h"
#include "simulator/shared_functions/message/kinds.h"
#include "simulator/shared_functions/message/memory.h"

namespace genvk::sim::eu {

/// Notes what one host thread's messages touch, and adds it to the dispatch's record at its end.
/// Given `caches`, it also sends each access through the cache that its message uses.
class AccessRecorder {
 public:
  AccessRecorder(Memory& memory, Accesses& total, StaleCaches* caches, const hw::Traits& traits)
      : memory_(memory), total_(total), traits_(traits), path_{caches} {}
  AccessRecorder(const AccessRecorder&) = delete;
  AccessRecorder& operator=(const AccessRecorder&) = delete;
  ~AccessRecorder() { total_.merge(own_); }

  void begin_state_fetch() { begin(Cache::State, Use::Read); }
  /// Until `end`, accesses count as the message's own.
  void begin(const hw::Message& message) { begin(cache_of(message), use_of(message.kind)); }
  void end() { memory_.record_in(nullptr, nullptr); }

 private:
  void begin(Cache cache, Use use) {
    path_.cache = cache;
    path_.use = use;
    memory_.record_in(&own_.of(cache, use), &path_);
  }

  Cache cache_of(const hw::Message& message) const {
    if (message.kind == hw::MessageKind::Sample) return Cache::Texture;
    if (message.constant_cache) return Cache::Constant;
    return is_typed(message) && !traits_.second_data_port ? Cache::Render : Cache::Data;
  }

  Memory& memory_;
  Accesses& total_;
  const hw::Traits& traits_;
  CachePath path_;
  Accesses own_;
};

}  // namespace genvk::sim::eu
