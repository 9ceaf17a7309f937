#include "simulator/node/device/exports.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "simulator/node/device/refusal.h"

namespace genvk::sim {
namespace {

struct Ends {
  int own;
  int theirs;
};

/// An importer learns a buffer's size by seeking to its end.
Ends make_sized_file(uint64_t bytes) {
  const int own = memfd_create("gensim buffer", MFD_CLOEXEC);
  const bool is_made = own >= 0 && ftruncate(own, bytes) == 0;
  require(is_made, errno, "no descriptor is left");
  return {own, reopen_and_hold(own, 0, O_CLOEXEC)};
}

Ends make_socket() {
  int ends[2];
  const int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  require(result == 0, errno, "no descriptor is left");
  return {ends[0], ends[1]};
}

bool has_hung_up(int socket) {
  pollfd request{.fd = socket};
  return poll(&request, 1, 0) == 1;
}

}  // namespace

int Exports::add(Payload payload) {
  forget_closed();
  const auto* object = std::get_if<std::shared_ptr<Object>>(&payload);
  const Ends ends = object != nullptr ? make_sized_file((*object)->size) : make_socket();
  struct stat status{};
  fstat(ends.theirs, &status);
  entries_.push_back({std::move(payload), ends.own, status.st_dev, status.st_ino});
  return ends.theirs;
}

int Exports::add_signalled() {
  if (signalled_ < 0) {
    signalled_ = add(Fence{0});
    signal_up_to(0);
  }
  const int copy = fcntl(signalled_, F_DUPFD_CLOEXEC, 0);
  require(copy >= 0, errno, "no descriptor is left");
  return copy;
}

void Exports::signal_up_to(Fence completed) {
  for (Entry& entry : entries_) {
    const Fence* fence = std::get_if<Fence>(&entry.payload);
    if (fence == nullptr || entry.is_signalled || *fence > completed) continue;
    shutdown(entry.own_descriptor, SHUT_WR);
    entry.is_signalled = true;
  }
}

const Exports::Payload* Exports::find_payload(int descriptor) const {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return nullptr;
  for (const Entry& entry : entries_) {
    if (entry.device == status.st_dev && entry.inode == status.st_ino) return &entry.payload;
  }
  return nullptr;
}

void Exports::forget_closed() {
  std::erase_if(entries_, [](const Entry& entry) {
    const bool is_buffer = std::holds_alternative<std::shared_ptr<Object>>(entry.payload);
    const bool is_closed =
        is_buffer ? !is_held(entry.own_descriptor, 0) : has_hung_up(entry.own_descriptor);
    if (is_closed) close(entry.own_descriptor);
    return is_closed;
  });
}

}  // namespace genvk::sim
