// Splits traced pointers into what the hardware takes: a 32-bit offset, and a descriptor.
#pragma once

#include <span>
#include <vector>

#include "gen_ir/core/builder.h"
#include "gen_ir/lowering/pointers/provenance.h"

namespace genvk::ir {

class PointerSplitter {
 public:
  /// `starts` gives the offset of each region within its variable, or within the arguments.
  PointerSplitter(Shader& shader, const Provenance& provenance, std::span<const uint32_t> starts);

  /// Computes the parts of these traced pointers, beside the pointers themselves.
  void split(std::vector<Value> pointers);

  /// These two take a pointer that has been split. One into a variable has no descriptor.
  Value offset_of(Value pointer);
  Value descriptor_of(Value pointer);
  /// The descriptor of a buffer, or of the constant data.
  Value region_descriptor(uint32_t region);

 private:
  struct Parts {
    bool is_needed = false;
    Value offset;
    /// Null unless the pointer may point into several buffers.
    Value descriptor;
  };

  void split_one(Value pointer);
  Value low_dword(Builder& b, Value integer, uint32_t depth);

  Shader& shader_;
  Function& function_;
  const Provenance& provenance_;
  std::span<const uint32_t> starts_;
  ValueMap<Parts> parts_;
  ValueMap<Value> low_dwords_;
  /// By region. Null until it is asked for.
  std::vector<Value> descriptors_;
};

}  // namespace genvk::ir
