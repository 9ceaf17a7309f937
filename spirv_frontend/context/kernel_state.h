// The part of a translation's state that only a Kernel module has.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "gen_ir/core/opcodes.h"
#include "spirv_frontend/context/kernel_options.h"
#include "spirv_frontend/module/instruction.h"

namespace genvk::spirv {

struct KernelState {
  const KernelOptions& options;
  /// The type of a pointer and of a size_t: B32 or B64.
  ir::Type pointer_type = ir::Type::B64;
  /// Whether the kernel has the execution mode ContractionOff.
  bool forbids_contraction = false;
  bool calls_printf = false;
  /// The byte offset just past the last argument, in the layout of abi/arguments.h.
  uint32_t arguments_end = 0;
  uint32_t argument_count = 0;
  /// The pointers through which memory may be written: see memory/written_pointers.cpp.
  std::unordered_set<Id> written_pointers;
  /// Maps each private variable whose only write is one copy to the source of that copy.
  std::unordered_map<Id, Id> copied_variables;
};

}  // namespace genvk::spirv
