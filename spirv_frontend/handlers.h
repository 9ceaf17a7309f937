#pragma once

#include "gen_ir/image.h"
#include "spirv_frontend/context.h"

/// What the front end's files offer each other. A handler that returns bool returns false, having
/// done nothing, for an instruction that is not its own.
namespace genvk::spirv {

// translate.cpp
/// Any instruction of a block's body but OpPhi.
void translate_instruction(Context& context, const Instruction& instruction);

// capabilities.cpp
void check_capabilities(const Module& module);

// types.cpp
bool translate_type(Context& context, const Instruction& instruction);
std::span<const Leaf> leaves_of(Context& context, const Type& type, Layout layout);

// constants.cpp
bool translate_constant(Context& context, const Instruction& instruction);
Scalars undefined_value(Context& context, const Type& type);

// functions.cpp
/// Translates the function's body at the current place, and gives what it returns.
Object inline_function(Context& context, Id function, std::span<const Id> arguments);

// composites.cpp
bool translate_composite(Context& context, const Instruction& instruction);
/// The constituents of OpCompositeConstruct and of composite constants, joined.
Scalars construct(Context& context, const Type& type, std::span<const Id> constituents);

// arithmetic.cpp, conversions.cpp, matrices.cpp and glsl.cpp
bool translate_arithmetic(Context& context, const Instruction& instruction);
bool translate_conversion(Context& context, const Instruction& instruction);
bool translate_matrix(Context& context, const Instruction& instruction);
Value determinant(Context& context, const Object& matrix);
Scalars inverse(Context& context, const Object& matrix);
void translate_extended(Context& context, const Instruction& instruction);

// variables.cpp
/// Finds the constant tables and the layout of shared memory.
void survey_variables(Context& context);
/// Puts a list of literals in the shader's constant data, once, and gives its offset.
uint32_t place_table(Context& context, const Object& contents);
/// Called at a global variable's first use, so that an unused one costs nothing.
Object translate_global_variable(Context& context, const Instruction& instruction);
void translate_local_variable(Context& context, const Instruction& instruction);
void zero_shared_memory(Context& context);

// pointers.cpp
bool translate_pointer(Context& context, const Instruction& instruction);
/// A pointer operand, whose Origin has a space and a pointee.
Object pointer_operand(Context& context, Id id);
/// The descriptors that a variable of the type has, counting through arrays of arrays.
uint32_t descriptors_in(const Type& type);
/// One of a variable's descriptors, as `op` makes it.
Value descriptor_of(const Context& context, ir::Builder& at, Op op, Id variable, Value element);
/// Turns a pointer to one buffer's descriptor into one to its bytes, and leaves any other as it is.
Object enter_buffer(Context& context, ir::Builder& at, Object pointer);
Layout layout_of(const Context& context, Space space);

// memory.cpp
bool translate_memory_access(Context& context, const Instruction& instruction);
Scalars load(Context& context, const Object& pointer);
void store(Context& context, const Object& pointer, const Object& object);
/// Makes an access to the memory `offset` bytes after the pointer, with `values` after its address.
Value access(Context& context, const Object& pointer, uint32_t offset, ir::Instruction instruction,
             Scalars values = {});

// built_ins.cpp
Value built_in_component(Context& context, spv::BuiltIn built_in, uint32_t component);
/// The number of dwords that it has. Refuses one that compute shaders lack.
uint32_t built_in_size(spv::BuiltIn built_in);
/// The first dword of a mask such as SubgroupLtMask. SubgroupSize gives that of all the lanes.
Value subgroup_mask(ir::Builder& b, spv::BuiltIn mask);

// atomics.cpp and subgroups.cpp
bool translate_atomic_or_barrier(Context& context, const Instruction& instruction);
bool translate_subgroup(Context& context, const Instruction& instruction);

// images.cpp, sampling.cpp and image_formats.cpp
bool translate_image(Context& context, const Instruction& instruction);
/// The image or sampler that a pointer of Space::Descriptors points to.
Object load_descriptor(Context& context, const Object& pointer);
bool translate_sampling(Context& context, const Instruction& instruction);
ir::TexelLayout texel_layout_of(spv::ImageFormat format);

}  // namespace genvk::spirv
