// Lists the fields of a compiled kernel, so that a cache can save it and read it back. `archive` is
// called with all the fields. A new field in any of these structures stops the build here.
#pragma once

#include <type_traits>

#include "abi/kernel.h"

namespace genvk::abi {

template <typename Archive, typename Fields>
  requires std::is_same_v<std::remove_const_t<Fields>, Surface>
auto serialize_fields(Archive& archive, Fields& surface) {
  auto& [kind, set, binding, element, as_raw_bits] = surface;
  return archive(kind, set, binding, element, as_raw_bits);
}

template <typename Archive, typename Fields>
  requires std::is_same_v<std::remove_const_t<Fields>, Kernel>
auto serialize_fields(Archive& archive, Fields& kernel) {
  auto& [code, interface, width, reason, constants, barrier, scratch, work, statistics, ir_text,
         assembly] = kernel;
  auto& [work_terms, is_data_dependent, may_spin] = work;
  auto& [local_size, shared_bytes, constant_data, surfaces, samplers, pushed_words] = interface;
  return archive(code, width, reason, constants, barrier, scratch, statistics, ir_text, assembly,
                 local_size, shared_bytes, constant_data, surfaces, samplers, pushed_words,
                 work_terms, is_data_dependent, may_spin);
}

}  // namespace genvk::abi
