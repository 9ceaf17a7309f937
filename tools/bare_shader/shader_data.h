// Parses the data for a bare shader's buffers, push constants and specialization constants from the
// command line. The user gives plain numbers, and reflection gives each its type and offset.
#pragma once

#include <string>

#include "amber/model/script.h"

namespace genvk::tools {

/// Splits an option's value at commas and spaces. Throws if there is nothing between two commas.
std::vector<std::string> split_list(const std::string& list, const Location& option);

/// Parses a DATA as elements of that type. Without `has_signs`, an integer may wrap into its type.
amber::Buffer parse_data(const amber::DataType& type, const std::string& data,
                         const Location& option, bool has_signs = true);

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
