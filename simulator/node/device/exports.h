// File descriptors that stand for a fence, a sync object or a buffer, within one process.
#pragma once

#include <sys/types.h>

#include <memory>
#include <variant>
#include <vector>

#include "simulator/node/device/storage.h"
#include "simulator/node/device/sync_object.h"

namespace genvk::sim {

class Exports {
 public:
  using Payload = std::variant<Fence, std::shared_ptr<SyncObject>, std::shared_ptr<Object>>;

  /// A new descriptor. A sync file polls as readable once `signal_up_to` has passed its fence.
  int add(Payload payload);
  /// A new sync file whose fence has signalled without an error. All such are copies of one
  /// descriptor, so that a driver which reads each fence's status is not timed making sockets.
  int add_signalled();
  void signal_up_to(Fence completed);

  /// Null unless the descriptor was exported, and stands for a T.
  template <typename T>
  const T* find(int descriptor) const {
    return std::get_if<T>(find_payload(descriptor));
  }

 private:
  struct Entry {
    Payload payload;
    int own_descriptor;  ///< Our end of the socket, or our own open of a buffer's file.
    dev_t device;
    ino_t inode;
    bool is_signalled = false;
  };

  const Payload* find_payload(int descriptor) const;
  void forget_closed();

  std::vector<Entry> entries_;
  int signalled_ = -1;
};

}  // namespace genvk::sim
