// A bare shader's buffers, push constants and specialization constants, from the command line.
// The module gives each number its type and its place.
#pragma once

#include <string>

#include "tools/script/script.h"

namespace genvk::tools {

/// Parses the "ID=VALUE" of a --spec.
Specialization parse_specialization(const std::string& argument, const ShaderInterface& shader);

/// Parses the numbers, or the "@FILE", of a --push. An empty text gives the error that lists them.
Buffer parse_push_constants(const std::string& text, const Pipeline& pipeline,
                            const EntryPoint& entry, const Location& shader);

/// Parses the DATA of a --buffer. `type_name` overrides the block's own types unless it is empty.
Buffer parse_buffer_data(const std::string& data, const std::string& type_name,
                         const Pipeline& pipeline, const ShaderResource& resource,
                         const Location& option);

}  // namespace genvk::tools
