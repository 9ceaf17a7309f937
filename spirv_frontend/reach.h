#pragma once

#include <cstdint>
#include <vector>

#include "spirv_frontend/module.h"

namespace genvk::spirv {

/// What belongs to one entry point: its interface, the functions that it calls, and every
/// declaration that those name, directly or not. The rest of the module has no say in its shader.
class Reach {
 public:
  Reach(const Module& module, const EntryPoint& entry);

  /// Whether the declaration, or the function that holds the instruction, belongs to it.
  bool contains(const Instruction& instruction) const {
    return notes_[&instruction - module_.instructions().data()].is_reached;
  }
  bool has_one_use(Id id) const { return notes_[module_.index_of(id)].uses == 1; }
  /// Whether any of its declarations, their members or its parameters has the decoration.
  bool uses(spv::Decoration decoration) const { return decorations_.has(decoration); }
  /// The constant whose WorkgroupSize decoration overrides the execution modes, or 0.
  Id workgroup_size() const { return workgroup_size_; }

 private:
  struct Note {
    bool is_reached = false;
    /// It saturates at 2.
    uint8_t uses = 0;
  };

  void add(Id id);
  void visit(uint32_t index);
  void visit_pending();
  Id find_workgroup_size(const EntryPoint& entry) const;

  const Module& module_;
  /// One for each of the module's instructions.
  std::vector<Note> notes_;
  std::vector<uint32_t> pending_;
  Decorations decorations_;
  Id workgroup_size_ = 0;
};

}  // namespace genvk::spirv
