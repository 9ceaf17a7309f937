// Constant tables: arrays and structs that are stored once, in the shader's constant data.
#pragma once

#include "spirv_frontend/context/context.h"

namespace genvk::spirv {

/// Fills Context::table_contents. It must run before any function is translated.
void find_constant_tables(Context& context);
/// Appends a value made of literals to the constant data, unless the same value is there already.
/// Returns its byte offset.
uint32_t add_constant_table(Context& context, const Object& contents);

}  // namespace genvk::spirv
