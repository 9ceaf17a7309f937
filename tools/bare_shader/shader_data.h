// Parses the data for a bare shader's buffers, push constants and specialization constants from the
// command line. The user gives plain numbers, and reflection gives each its type and offset.
#pragma once

#include <string>

#include "amber/model/script.h"

namespace genvk::tools {

/// Parses the "ID=VALUE" of a --spec.
amber::Specialization parse_specialization(const std::string& argument,
                                           const amber::ShaderInterface& shader);

/// Parses the numbers, or the "@FILE", of --push. If values are missing, the error lists the
/// block's.
amber::Buffer parse_push_constants(const std::string& text, const amber::Pipeline& pipeline,
                                   const amber::EntryPoint& entry, const Location& shader);

/// Parses the DATA of a --buffer. `type_name` overrides the block's own types unless it is empty.
amber::Buffer parse_buffer_data(const std::string& data, const std::string& type_name,
                                const amber::Pipeline& pipeline,
                                const amber::ShaderResource& resource, const Location& option);

}  // namespace genvk::tools
