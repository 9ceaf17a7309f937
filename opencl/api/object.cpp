#include "opencl/api/object.h"

#include <unordered_map>

namespace genvk::opencl {
namespace {

struct Registry {
  /// Also guards the application's count of each object.
  std::mutex mutex;
  std::unordered_map<const void*, Object*> objects;
};

/// It is never destroyed, because programs release their objects in static destructors.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

Object::~Object() {
  const std::scoped_lock lock(registry().mutex);
  registry().objects.erase(handle_);
}

void Object::publish(const Handle* handle, cl_int type) {
  const std::scoped_lock lock(registry().mutex);
  registry().objects.emplace(handle, this);
  handle_ = handle;
  type_ = type;
  references_ = 1;
  applications_ = shared_from_this();
}

std::shared_ptr<Object> Object::find(const void* handle, cl_int type) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().objects.find(handle);
  if (found == registry().objects.end() || found->second->type_ != type) return nullptr;
  return found->second->weak_from_this().lock();
}

/// A query can hand out an object whose count is zero, such as the program of a kernel.
void Object::retain() {
  const std::scoped_lock lock(registry().mutex);
  if (references_++ == 0) applications_ = shared_from_this();
}

/// The caller holds a reference, so the object is never destroyed under the lock.
void Object::release() {
  const std::scoped_lock lock(registry().mutex);
  require(references_ != 0, type_);
  if (--references_ == 0) applications_.reset();
}

cl_uint Object::references() const {
  const std::scoped_lock lock(registry().mutex);
  return references_;
}

}  // namespace genvk::opencl
