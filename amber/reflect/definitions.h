// An index of a SPIR-V module's global ids: the defining instruction, name and decorations of each.
// The module need not be valid, since look-ups of anything missing return an empty default.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "amber/shader/instructions.h"

namespace genvk::amber {

/// The debug name and the decorations of an id, or of a structure's member.
struct Annotations {
  std::string name;
  /// Each decoration with its first operand, or with 0 if it has none.
  std::map<spv::Decoration, uint32_t> decorations;

  bool has(spv::Decoration decoration) const { return decorations.contains(decoration); }
  /// Returns the decoration's first operand, or 0 if the decoration is absent.
  uint32_t value_of(spv::Decoration decoration) const {
    return has(decoration) ? decorations.at(decoration) : 0;
  }
};

/// A type, a constant or a global variable. For an id that is defined inside a function, or not at
/// all, the instruction is OpNop.
struct Definition : Annotations, SpirvInstruction {
  Definition();

  /// Those members of a structure that have annotations.
  std::map<uint32_t, Annotations> members;

  const Annotations& member(uint32_t index) const;
  bool is_array() const {
    return op() == spv::Op::OpTypeArray || op() == spv::Op::OpTypeRuntimeArray;
  }
  /// Returns a scalar type's name in a script, or "bool". A pointer counts as "uint64". Empty for
  /// any other definition.
  std::string scalar_type() const;
};

/// The index points into the module, which must outlive it.
class Definitions {
 public:
  /// Throws an InputError if the words are not a list of instructions.
  Definitions(const Spirv& module, const Location& where);

  const Definition& operator[](uint32_t id) const;
  const std::map<uint32_t, Definition>& all() const { return ids_; }
  const std::vector<SpirvInstruction>& instructions() const { return instructions_; }
  /// Returns the id of the type that a variable points to.
  uint32_t type_in(uint32_t variable) const { return (*this)[(*this)[variable].word(1)].word(3); }

 private:
  void annotate(SpirvInstruction instruction);

  std::vector<SpirvInstruction> instructions_;
  std::map<uint32_t, Definition> ids_;
};

}  // namespace genvk::amber
