// How an entry point fails: it throws the error code that the specification names.
#pragma once

#include "opencl/api/entry_points.h"

namespace genvk::opencl {

struct Error {
  cl_int code;
};

inline void require(bool holds, cl_int code) {
  if (!holds) [[unlikely]]
    throw Error{code};
}

/// The error code of the exception that is being handled. If the exception has a message for the
/// user, this prints it. Call it only inside a catch block.
cl_int report_current_exception() noexcept;

}  // namespace genvk::opencl
