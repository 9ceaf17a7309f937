// The objects behind handles.
//
// An object has two counts. The application's count is the one that clRetain and clRelease change
// and that queries report. The driver's own references are shared_ptrs, of which the application's
// count holds one while it is above zero. A registry lists the live handles, so a stale or foreign
// handle gets its error code and is never followed.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "opencl/api/error.h"

namespace genvk::opencl {

/// The loader finds its table at the start of every handle.
struct Handle {
  const cl_icd_dispatch* dispatch = &dispatch_table();
};

}  // namespace genvk::opencl

// Khronos's headers declare these names.
struct _cl_platform_id : genvk::opencl::Handle {};
struct _cl_device_id : genvk::opencl::Handle {};
struct _cl_context : genvk::opencl::Handle {};
struct _cl_command_queue : genvk::opencl::Handle {};
struct _cl_mem : genvk::opencl::Handle {};
struct _cl_sampler : genvk::opencl::Handle {};
struct _cl_program : genvk::opencl::Handle {};
struct _cl_kernel : genvk::opencl::Handle {};
struct _cl_event : genvk::opencl::Handle {};

namespace genvk::opencl {

/// A class that derives from this also derives from its handle's struct, and names the error code
/// for a bad handle of its type as `kInvalid`.
class Object : public std::enable_shared_from_this<Object> {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  /// Registers the handle, and gives the application its first reference.
  void publish(const Handle* handle, cl_int type);
  /// Returns null unless the handle is that of a live object of this type.
  static std::shared_ptr<Object> find(const void* handle, cl_int type);

  void retain();
  /// Throws the type's error code if the application holds no reference.
  void release();
  cl_uint references() const;

 private:
  const Handle* handle_ = nullptr;
  cl_int type_ = 0;
  cl_uint references_ = 0;
  std::shared_ptr<Object> applications_;
};

template <typename T>
T* publish(const std::shared_ptr<T>& object) {
  object->publish(object.get(), T::kInvalid);
  return object.get();
}

template <typename T, typename... Arguments>
T* create(Arguments&&... arguments) {
  return publish(std::make_shared<T>(std::forward<Arguments>(arguments)...));
}

/// Throws `error` if the handle is not that of a live T.
template <typename T>
std::shared_ptr<T> from_handle(const void* handle, cl_int error = T::kInvalid) {
  std::shared_ptr<Object> object = Object::find(handle, T::kInvalid);
  require(object != nullptr, error);
  return std::static_pointer_cast<T>(std::move(object));
}

template <typename T>
cl_int retain(const void* handle) {
  from_handle<T>(handle)->retain();
  return CL_SUCCESS;
}

template <typename T>
cl_int release(const void* handle) {
  from_handle<T>(handle)->release();
  return CL_SUCCESS;
}

/// Calls its callbacks when it is destroyed, the latest first. An object declares it before the
/// resources that must be gone by then.
class DestructorCallbacks {
 public:
  ~DestructorCallbacks() {
    for (size_t i = callbacks_.size(); i-- > 0;) callbacks_[i]();
  }
  void add(std::function<void()> callback) {
    const std::scoped_lock lock(mutex_);
    callbacks_.push_back(std::move(callback));
  }

 private:
  std::mutex mutex_;
  std::vector<std::function<void()>> callbacks_;
};

}  // namespace genvk::opencl
