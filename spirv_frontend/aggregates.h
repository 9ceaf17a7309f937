#pragma once

#include <optional>
#include <span>

#include "spirv_frontend/context.h"

/// Large arrays and structs as values. They stay in memory, and loops copy them.
namespace genvk::spirv {

/// Whether a value of the type has too many scalars to hold them all in registers.
inline bool is_large(const Type& type) { return type.scalars > 64; }

/// Where a large value lies.
struct MemoryValue {
  Object pointer;
  /// The placeholder at the load, before which the memory holds the value. Nothing where it always
  /// does, as a temporary or a table does.
  Value anchor;
  Structurizer::Region region = Tree::kRoot;
  /// The reading of Context::writes at the load.
  uint64_t time = 0;
  /// The scalars that later extracts have had loaded at the anchor.
  uint32_t early_scalars = 0;
};

// aggregates.cpp. These take and give values in either form.
Object load_object(Context& context, const Object& pointer);
/// `region` is where the context's builder stands.
void store_object(Context& context, const Object& pointer, const Object& object,
                  Structurizer::Region region);
void store_variable(Context& context, ir::Builder& at, Structurizer::Region region,
                    uint32_t variable, const Object& object);
/// Unless `is_rewritten`, nothing may write to the variable while the result is in use.
Object load_variable(Context& context, uint32_t variable, const Type& type, bool is_rewritten);
/// Translates an instruction that takes a large value apart or puts one together, or else returns
/// false.
bool translate_aggregate(Context& context, const Instruction& instruction);

// copies.cpp
/// A pointer to a part that lies `bytes`, a B32, after the start of the pointee.
Object pointer_to_part(Context& context, Object pointer, const Type& part, Value bytes);
/// Copies with loops, from the lowest address up unless `backwards`. No source stands for zeros.
void copy_memory(Context& context, const Object& target, const std::optional<Object>& source,
                 bool backwards = false);

}  // namespace genvk::spirv
