// Prepares OpenCL C for a compiler, which is a driver's or `genvk compile`'s, and words its errors.
#pragma once

#include <string>
#include <vector>

#include "amber/shader/build.h"

namespace genvk::amber {

/// The text, after a #line that makes a compiler's messages name the place where it was written.
std::string with_line_directive(const ShaderSource& source);

/// The options for clBuildProgram: the source's macros and folder, a request for the names of
/// arguments, and then `options`.
std::string build_options_of(const ShaderSource& source, const std::vector<std::string>& options);

/// A build log with control characters escaped, except for the breaks between its lines.
std::string printable_log(const std::string& log);
/// The error for a failed build. It names the source unless the log begins with that name.
InputError build_error(const ShaderSource& source, const std::string& log);

/// Returns `choice` if it is among the names, or the only name if the choice is empty. Otherwise
/// throws an InputError that lists them.
std::string choose_kernel(const std::vector<std::string>& names, const std::string& choice,
                          const Location& where);

}  // namespace genvk::amber
