// Loads, stores and composite instructions for values of any size. A large array or struct is not
// split into scalars: it stays in memory, as a MemoryValue, and is copied by loops.
#pragma once

#include <optional>

#include "spirv_frontend/memory/access.h"

/// Large arrays and structs as values. They stay in memory, and loops copy them.
namespace genvk::spirv {

/// Whether a value of the type has too many scalars to keep them all in registers.
inline bool is_large(const Type& type) { return type.scalars > 64; }

/// Loads the pointee: as scalars if it is small, and otherwise as a MemoryValue.
Object load_object(Context& context, const Object& pointer);
/// Stores a value in either form. `region` is the region that the context's builder inserts into.
void store_object(Context& context, const Object& pointer, const Object& object,
                  Structurizer::Region region);
/// Stores a whole IR variable through the builder `at`, which inserts into `region`.
void store_variable(Context& context, ir::Builder& at, Structurizer::Region region,
                    uint32_t variable, const Object& object);
/// Loads a whole IR variable. `is_rewritten` says that the variable may be stored to while the
/// result is still in use, as a loop header's phi is. A large value is then copied.
Object load_variable(Context& context, uint32_t variable, const Type& type, bool is_rewritten);
/// Translates an extract, insert, construct or select that must work in memory. Returns false for
/// any other instruction, which leaves it to translate_composite().
bool translate_aggregate(Context& context, const Instruction& instruction);

/// Copies the source's pointee to the target, from the lowest address up unless `backwards`. With
/// no source, it stores zeros. It is defined in copies.cpp.
void copy_memory(Context& context, const Object& target, const std::optional<Object>& source,
                 bool backwards = false);

}  // namespace genvk::spirv
