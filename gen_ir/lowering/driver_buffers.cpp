#include "gen_ir/lowering/driver_buffers.h"

#include <fmt/format.h>

#include <algorithm>

namespace genvk::ir {

Value driver_descriptor(Shader& shader, Builder& builder, DriverBuffer buffer) {
  const auto binding = static_cast<uint32_t>(buffer);
  const auto is_it = [&](const Resource& resource) {
    return resource.set == kDriverSet && resource.binding == binding;
  };
  if (std::ranges::none_of(shader.resources, is_it)) {
    const ResourceKind kind = buffer == DriverBuffer::TexelPlacements ? ResourceKind::UniformBuffer
                                                                      : ResourceKind::StorageBuffer;
    shader.resources.push_back({kind, kDriverSet, binding});
  }
  return builder.emit(Op::Descriptor, Type::B32, {builder.u32(0)},
                      uint64_t{kDriverSet} << 32 | binding);
}

Value read_driver_buffer(Shader& shader, Builder& builder, DriverBuffer buffer, Value offset) {
  return builder.emit({.op = Op::LoadBuffer, .type = Type::B32, .flags = kReadOnly},
                      std::array{driver_descriptor(shader, builder, buffer), offset});
}

uint32_t add_thread_memory(Shader& shader, uint32_t bytes) {
  std::vector<Surface>& table = shader.interface.binding_table;
  if (table.size() == kMaxSurfaces) {
    throw CompileError(fmt::format(
        "the shader uses {} descriptors, which leaves none for its threads' memory", kMaxSurfaces));
  }
  table.push_back({ResourceKind::StorageBuffer, kDriverSet,
                   static_cast<uint32_t>(DriverBuffer::PrivateMemory), bytes});
  return table.size() - 1;
}

uint32_t add_surface_arguments(Shader& shader) {
  std::vector<Surface>& table = shader.interface.binding_table;
  auto entry = std::ranges::find(table, ResourceKind::ConstantData, &Surface::kind);
  if (entry == table.end()) {
    if (table.size() == kMaxSurfaces) {
      throw CompileError(fmt::format(
          "the shader uses {} descriptors, which leaves none for their sizes", kMaxSurfaces));
    }
    entry = table.emplace(table.end());
  }
  *entry = {ResourceKind::UniformBuffer, kDriverSet,
            static_cast<uint32_t>(DriverBuffer::SurfaceArguments)};
  return entry - table.begin();
}

}  // namespace genvk::ir
