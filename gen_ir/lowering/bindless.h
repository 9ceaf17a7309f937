// The lowering of descriptors that lie in the descriptor heap (abi/descriptor_heap.h).
#pragma once

#include <cstdint>

#include "gen_ir/core/builder.h"
#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// Builds a load from byte offset `byte` of a slot of the descriptor heap.
Value read_slot(Builder& builder, Type type, Value slot, uint32_t byte);

/// Turns the descriptors of resources that lie in the heap into slots, and marks their accesses.
/// It is the first step of lower_resources, and leaves the other descriptors as they are.
void lower_bindless_descriptors(Shader& shader);

/// The resource that a Descriptor, RawDescriptor or SamplerDescriptor names.
const Resource& resource_of(const Shader& shader, Value descriptor);

}  // namespace genvk::ir
