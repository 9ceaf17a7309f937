// What a SPIR-V module says about each of its ids. It is safe on any words, validated or not.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tools/shader/instructions.h"

namespace genvk::tools {

struct Annotations {
  std::string name;
  /// Each decoration with its first operand, or with 0 if it has none.
  std::map<spv::Decoration, uint32_t> decorations;

  bool has(spv::Decoration decoration) const { return decorations.contains(decoration); }
  uint32_t value_of(spv::Decoration decoration) const {
    return has(decoration) ? decorations.at(decoration) : 0;
  }
};

/// A type, a constant or a global variable. For any other id, the instruction is OpNop.
struct Definition : Annotations, SpirvInstruction {
  Definition();

  std::map<uint32_t, Annotations> members;

  const Annotations& member(uint32_t index) const;
  bool is_array() const {
    return op() == spv::Op::OpTypeArray || op() == spv::Op::OpTypeRuntimeArray;
  }
  /// A scalar type as a script spells it, or "bool". Empty for any other definition.
  std::string scalar_type() const;
};

/// It points into the module, which must outlive it.
class Definitions {
 public:
  /// Throws an InputError if the words are not a list of instructions.
  Definitions(const Spirv& module, const Location& where);

  const Definition& operator[](uint32_t id) const;
  const std::map<uint32_t, Definition>& all() const { return ids_; }
  const std::vector<SpirvInstruction>& instructions() const { return instructions_; }
  /// The id of the type that a variable points to.
  uint32_t type_in(uint32_t variable) const { return (*this)[(*this)[variable].word(1)].word(3); }

 private:
  void annotate(SpirvInstruction instruction);

  std::vector<SpirvInstruction> instructions_;
  std::map<uint32_t, Definition> ids_;
};

}  // namespace genvk::tools
