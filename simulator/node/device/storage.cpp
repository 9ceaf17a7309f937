#include "simulator/node/device/storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <new>
#include <string>

#include "simulator/node/device/refusal.h"

namespace genvk::sim {
namespace {

/// The size of the sparse file. It is huge because offsets are never reused, and only touched pages
/// take memory.
constexpr uint64_t kFileBytes = uint64_t{1} << 60;
/// An open of the node has this file position plus its id, which is how its descriptors are
/// recognized. No real file is read that far.
constexpr uint64_t kFirstPosition = uint64_t{0x67} << 56;

flock lock_on(uint64_t mark) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(mark), .l_len = 1};
}

}  // namespace

int reopen_and_hold(int descriptor, uint64_t mark, int flags) {
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  const int reopened = ::open(path.c_str(), O_RDWR | (flags & O_CLOEXEC));
  require(reopened >= 0, errno, "a file cannot be reopened through /proc");
  flock lock = lock_on(mark);
  fcntl(reopened, F_OFD_SETLK, &lock);
  return reopened;
}

bool is_held(int descriptor, uint64_t mark) {
  flock lock = lock_on(mark);
  return fcntl(descriptor, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

bool are_mapped(std::byte* pages, uint64_t bytes) { return msync(pages, bytes, MS_ASYNC) == 0; }

Storage::Storage() : descriptor_(memfd_create("gensim", MFD_CLOEXEC)) {
  const bool is_made = descriptor_ >= 0 && ftruncate(descriptor_, kFileBytes) == 0;
  require(is_made, errno, "the file for objects cannot be made");
  next_offset_ = new (map(0, kPageBytes)) std::atomic<uint64_t>(kPageBytes);
}

Storage::Open Storage::open(int flags) {
  const uint64_t id = allocate(kPageBytes) / kPageBytes;
  const int descriptor = reopen_and_hold(descriptor_, id, flags);
  lseek(descriptor, kFirstPosition + id, SEEK_SET);
  return {descriptor, id};
}

std::optional<uint64_t> Storage::id_of(int descriptor) {
  const int saved_error = errno;
  const off_t position = lseek(descriptor, 0, SEEK_CUR);
  errno = saved_error;
  const uint64_t id = position - kFirstPosition;
  return id < kFileBytes / kPageBytes ? std::optional(id) : std::nullopt;
}

uint64_t Storage::allocate(uint64_t bytes) { return next_offset_->fetch_add(bytes); }

std::byte* Storage::map(uint64_t offset, uint64_t bytes) const {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset);
  require(pages != MAP_FAILED, ENOMEM, "the object cannot be mapped");
  return static_cast<std::byte*>(pages);
}

void Storage::release(uint64_t offset, uint64_t bytes) const {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

Object::Object(Storage& storage, uint64_t bytes)
    : storage(&storage),
      creator(getpid()),
      file_offset(storage.allocate(bytes)),
      size(bytes),
      host(storage.map(file_offset, bytes)) {}

Object::~Object() {
  if (is_userptr()) return;
  munmap(host, size);
  // Only the creator frees the pages: a forked child shares them with its parent.
  if (creator == getpid()) storage->release(file_offset, size);
}

}  // namespace genvk::sim
