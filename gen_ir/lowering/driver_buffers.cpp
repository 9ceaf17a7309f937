// Adds the driver's own buffers (abi/driver_buffers.h) to a shader's resources or binding table.

#include "gen_ir/lowering/driver_buffers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

namespace genvk::ir {

Value driver_descriptor(Shader& shader, Builder& builder, abi::DriverBuffer buffer) {
  const auto binding = static_cast<uint32_t>(buffer);
  const auto is_this_buffer = [&](const Resource& resource) {
    return resource.set == abi::kDriverSet && resource.binding == binding;
  };
  if (std::ranges::none_of(shader.resources, is_this_buffer)) {
    const abi::ResourceKind kind = buffer == abi::DriverBuffer::TexelPlacements
                                       ? abi::ResourceKind::UniformBuffer
                                       : abi::ResourceKind::StorageBuffer;
    shader.resources.push_back({kind, abi::kDriverSet, binding});
  }
  return builder.emit(Op::Descriptor, Type::B32, {builder.u32(0)},
                      uint64_t{abi::kDriverSet} << 32 | binding);
}

Value read_driver_buffer(Shader& shader, Builder& builder, abi::DriverBuffer buffer, Value offset) {
  return builder.emit({.op = Op::LoadBuffer, .type = Type::B32, .flags = kReadOnly},
                      std::array{driver_descriptor(shader, builder, buffer), offset});
}

/// Appends an entry to the binding table, and returns its index. `purpose` is for the error
/// message.
static uint32_t append_surface(Shader& shader, const abi::Surface& surface, const char* purpose) {
  std::vector<abi::Surface>& table = shader.interface.binding_table;
  if (table.size() == abi::kMaxSurfaces) {
    throw CompileError(fmt::format("the shader uses {} descriptors, which leaves none for {}",
                                   abi::kMaxSurfaces, purpose));
  }
  table.push_back(surface);
  return table.size() - 1;
}

uint32_t add_thread_memory(Shader& shader, uint32_t bytes) {
  const abi::Surface surface{abi::ResourceKind::StorageBuffer, abi::kDriverSet,
                             static_cast<uint32_t>(abi::DriverBuffer::PrivateMemory), bytes};
  return append_surface(shader, surface, "its threads' memory");
}

uint32_t add_surface_arguments(Shader& shader) {
  const abi::Surface surface{abi::ResourceKind::UniformBuffer, abi::kDriverSet,
                             static_cast<uint32_t>(abi::DriverBuffer::SurfaceArguments)};
  std::vector<abi::Surface>& table = shader.interface.binding_table;
  const auto entry = std::ranges::find(table, abi::ResourceKind::ConstantData, &abi::Surface::kind);
  if (entry == table.end()) return append_surface(shader, surface, "their sizes");
  *entry = surface;
  return entry - table.begin();
}

}  // namespace genvk::ir
