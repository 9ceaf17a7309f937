// The two conventions of the API for data of variable size: the answer to a clGet*Info query, and
// the list of properties that a clCreate* call takes.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "opencl/api/error.h"

namespace genvk::opencl {

/// The last three parameters of a query. Each method returns the query's error code.
struct Reply {
  cl_int bytes(std::span<const std::byte> answer) const {
    if (destination != nullptr) {
      if (capacity < answer.size()) return CL_INVALID_VALUE;
      std::ranges::copy(answer, static_cast<std::byte*>(destination));
    }
    if (size != nullptr) *size = answer.size();
    return CL_SUCCESS;
  }
  /// The caller must name the type, since the specification fixes its size.
  template <typename T>
  cl_int as(std::type_identity_t<T> answer) const {
    return bytes(std::as_bytes(std::span<const T>(&answer, 1)));
  }
  template <typename Items>
  cl_int list(const Items& answer) const {
    return bytes(std::as_bytes(std::span(answer)));
  }
  cl_int text(const std::string& answer) const {
    return list(std::span(answer.c_str(), answer.size() + 1));
  }

  size_t capacity;
  void* destination;
  size_t* size;
};

/// Calls `take(name, value)` for each property, and returns a copy of the list with its closing
/// zero. A null list gives an empty copy. A name that comes twice throws `error`.
template <typename Word, typename Take>
std::vector<Word> read_properties(const Word* list, cl_int error, Take take) {
  if (list == nullptr) return {};
  size_t end = 0;
  for (; list[end] != 0; end += 2) {
    for (size_t earlier = 0; earlier < end; earlier += 2)
      require(list[earlier] != list[end], error);
    take(list[end], list[end + 1]);
  }
  return {list, list + end + 1};
}

}  // namespace genvk::opencl
