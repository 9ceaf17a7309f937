// Finds what one entry point statically uses: its interface variables, the functions that it calls,
// and every declaration that those name, directly or not.
//
// A module may hold several entry points, of any stage. What only the others use must not affect
// this one's shared memory, aliasing or limits, nor get it refused.
#pragma once

#include <cstdint>
#include <vector>

#include "spirv_frontend/module/module.h"

namespace genvk::spirv {

/// What belongs to one entry point: its interface, the functions that it calls, and every
/// declaration that those name, directly or not. The rest of the module has no say in its shader.
class StaticUses {
 public:
  StaticUses(const Module& module, const EntryPoint& entry);

  /// Whether the entry point uses a declaration, or the function that an instruction is in.
  bool contains(const Instruction& instruction) const {
    return usage_[&instruction - module_.instructions().data()].is_used;
  }
  /// Whether exactly one operand of the entry point's instructions names the id.
  bool has_one_use(Id id) const { return usage_[module_.index_of(id)].count == 1; }
  /// Whether any used id, or any member of a used struct, has the decoration.
  bool has_decoration(spv::Decoration decoration) const { return decorations_.has(decoration); }
  /// The constant whose WorkgroupSize decoration overrides the execution modes, or 0.
  Id workgroup_size() const { return workgroup_size_; }

 private:
  struct Usage {
    bool is_used = false;
    /// The number of operands that name the instruction's result. It saturates at 2.
    uint8_t count = 0;
  };

  void add_use(Id id);
  void visit(uint32_t index);
  void drain_worklist();
  Id find_workgroup_size(const EntryPoint& entry) const;

  const Module& module_;
  /// Indexed like Module::instructions().
  std::vector<Usage> usage_;
  /// The indices of the declarations and functions that are used but not yet visited.
  std::vector<uint32_t> worklist_;
  /// The union of the decorations seen. Only `present` is filled in.
  Decorations decorations_;
  Id workgroup_size_ = 0;
};

}  // namespace genvk::spirv
