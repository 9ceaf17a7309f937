#pragma once

#include "simulator/core/accesses.h"
#include "simulator/shared_functions/message/kinds.h"
#include "simulator/shared_functions/message/memory.h"

namespace genvk::sim::eu {

/// Notes what one host thread's messages touch, and adds it to the dispatch's record at its end.
class AccessRecorder {
 public:
  AccessRecorder(Memory& memory, Accesses& total, const hw::Traits& traits)
      : memory_(memory), total_(total), traits_(traits) {}
  AccessRecorder(const AccessRecorder&) = delete;
  AccessRecorder& operator=(const AccessRecorder&) = delete;
  ~AccessRecorder() { total_.merge(own_); }

  void begin_state_fetch() { memory_.record_in(&own_.of(Cache::State, Use::Read)); }
  /// Until `end`, accesses count as the message's own.
  void begin(const hw::Message& message) {
    memory_.record_in(&own_.of(cache_of(message), use_of(message.kind)));
  }
  void end() { memory_.record_in(nullptr); }

 private:
  Cache cache_of(const hw::Message& message) const {
    if (message.kind == hw::MessageKind::Sample) return Cache::Texture;
    if (message.constant_cache) return Cache::Constant;
    return is_typed(message) && !traits_.second_data_port ? Cache::Render : Cache::Data;
  }

  Memory& memory_;
  Accesses& total_;
  const hw::Traits& traits_;
  Accesses own_;
};

}  // namespace genvk::sim::eu
