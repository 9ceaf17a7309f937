// The inputs of one dispatch, and the state from which an API builds them.
#pragma once

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "device/kernel/program.h"

namespace genvk::device {

/// Dirty bits: what differs from the previous launch, and so must be sent to the GPU again.
enum ChangeBit : uint8_t {
  /// The program, or any of its descriptors.
  kNewBindings = 1,
  kNewArguments = 2,
  kAllNew = kNewBindings | kNewArguments,
};

/// All that an Encoder needs for one dispatch, but for the counts of workgroups.
struct Launch {
  const Program& program;
  /// A descriptor for each entry of the program's binding table.
  std::span<const Descriptor* const> surfaces;
  /// A descriptor for each entry of the program's sampler table.
  std::span<const Descriptor* const> samplers;
  /// The sum of the surfaces' inline data, each rounded up to a multiple of kUniformBlockBytes.
  uint32_t inline_bytes = 0;
  const Arguments& arguments;
  uint8_t changes = kAllNew;
};

/// Keeps the current program and arguments between dispatches, and tracks what has changed. The API
/// supplies the descriptors that its application has bound. This class adds the rest of what abi/
/// promises to a kernel: the driver's buffers, the raw and gather views of images, and the
/// surfaces' sizes.
class LaunchState {
 public:
  explicit LaunchState(const Context& context) : context_(context) {}

  /// `inline_bytes` counts the inline data of the API's descriptors, as Launch::inline_bytes does.
  void set_program(const Program& program, uint32_t inline_bytes = 0);
  /// `offset` is a multiple of 4, in the layout of abi/arguments.h.
  void set_arguments(uint32_t offset, const void* data, size_t bytes) {
    std::memcpy(&arguments_[offset / sizeof(uint32_t)], data, bytes);
    changes_ |= kNewArguments;
  }
  /// Sets the arguments that give the first workgroup's id and the counts of workgroups.
  void set_grid(const GroupCounts& base, const GroupCounts& counts);
  /// Makes the next launch look its descriptors up again.
  void mark_bindings_changed() { changes_ |= kNewBindings; }

  /// If the bindings have changed, this calls `surface(i)` for each entry of the binding table and
  /// `sampler(i)` for each entry of the sampler table. Both return a reference to a Descriptor that
  /// stays valid. For an entry that is not is_bound_by_api(), any descriptor will do.
  ///
  /// The launch is valid until the next call of any method. It clears the dirty bits, so it must be
  /// passed to the encoder.
  template <typename FindSurface, typename FindSampler>
  Launch take_launch(FindSurface surface, FindSampler sampler) {
    if ((changes_ & kNewBindings) != 0) {
      temporaries_.clear();
      for (size_t i = 0; i < samplers_.size(); ++i) samplers_[i] = &sampler(i);
      for (size_t i = 0; i < surfaces_.size(); ++i) surfaces_[i] = &surface(i);
      complete_tables();
    }
    return {*program_, surfaces_, samplers_, inline_bytes_, arguments_, std::exchange(changes_, 0)};
  }
  /// Stores a descriptor that a callback of take_launch() has made: at most one for each call.
  const Descriptor& keep(const Descriptor& made) { return temporaries_.emplace_back(made); }

 private:
  bool update_argument(uint32_t offset, const GroupCounts& value);
  void complete_tables();
  const Descriptor& derive(const DerivedEntry& entry);
  void write_texel_placements();
  void write_surface_arguments();

  const Context& context_;
  const Program* program_ = nullptr;
  uint32_t inline_bytes_ = 0;
  uint8_t changes_ = kAllNew;
  Arguments arguments_{};
  std::vector<const Descriptor*> surfaces_;
  std::vector<const Descriptor*> samplers_;
  /// The descriptors that were made for the current tables. It never reallocates while they last.
  std::vector<Descriptor> temporaries_;
  /// The contents of abi::DriverBuffer::TexelPlacements.
  std::vector<std::byte> placements_;
  /// The contents of abi::DriverBuffer::SurfaceArguments, or empty if the kernel has no such
  /// buffer.
  std::vector<uint8_t> surface_arguments_;
};

}  // namespace genvk::device
