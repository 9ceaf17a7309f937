// Splits SIMD32 code into two halves of 16 lanes, before scheduling.
//
// The hardware runs at most 16 lanes in an instruction or a message, so emission would split the
// code in any case. Done here, each half becomes a value of its own, with three gains. The
// scheduler can finish one half of a computation before it begins the other, which halves the
// pressure of its temporaries. The allocator places and spills smaller values. And a half can be
// read from a message's reply, or computed in its payload, where a whole value must be copied:
//
//   send(16) %1[128] ...                       send(16) %1[128] ...
//   mov(16) %3, %1                             send(16) %2[128] ... first=16
//   send(16) %2[128] ... first=16      =>      add(16) %4, %1, 1
//   mov(16) %3+64, %2 first=16                 add(16) %5, %2, 1 first=16
//   add(32) %4, %3, 1
//
// Invariant: a value is split only if no operand spans its middle. So one that is read across
// lanes, as by a shuffle, stays whole.
#include <algorithm>
#include <vector>

#include "codegen/registers/passes.h"

namespace genvk::codegen {

namespace {

constexpr unsigned kHalfLanes = 16;

/// Halves that would write the same register are left together.
bool can_split(const Instruction& inst) {
  return (inst.kind == Kind::Alu || inst.kind == Kind::Undefined) &&
         inst.lanes.count == 2 * kHalfLanes &&
         (!inst.dst || inst.dst.stride * kHalfLanes >= kRegisterBytes);
}

/// It works in place, from the last instruction to the first.
void split_instructions(Program& program) {
  std::vector<Instruction>& code = program.instructions;
  size_t from = code.size();
  code.resize(from + std::ranges::count_if(code, can_split));
  for (size_t to = code.size(); to != from;) {
    Instruction inst = code[--from];
    if (can_split(inst)) {
      inst.lanes.count = kHalfLanes;
      Instruction& upper = code[--to] = inst;
      // The first lane only selects bits of the execution mask and of the flag.
      if (!upper.lanes.no_mask || upper.flag != 0) upper.lanes.first = kHalfLanes;
      for_each_value_operand(upper, [](Operand& part) { part = part.from_lane(kHalfLanes); });
    }
    code[--to] = inst;
  }
}

std::vector<bool> find_splittable_values(const Program& program) {
  std::vector<bool> splittable(program.values.size());
  for (ValueId id = 1; id < program.values.size(); ++id) {
    const Value& value = program.values[id];
    splittable[id] = value.size != 0 && value.size % (2 * kRegisterBytes) == 0 &&
                     value.definition != Definition::Arrives;
  }
  for (const Instruction& inst : program.instructions) {
    for_each_value_operand(inst, [&](const Operand& operand) {
      const unsigned middle = program.value_of(operand).size / 2;
      if (operand.offset < middle && operand.offset + operand.span(inst.lanes.count) > middle)
        splittable[operand.value] = false;
    });
  }
  return splittable;
}

/// A split value keeps its id for the lower half.
void split_values(Program& program) {
  const std::vector<bool> splittable = find_splittable_values(program);
  std::vector<ValueId> upper(splittable.size());
  for (ValueId id = 1; id < splittable.size(); ++id) {
    if (!splittable[id]) continue;
    Value& value = program.values[id];
    value.size /= 2;
    value.alignment = std::min<unsigned>(value.alignment, value.size & -value.size);
    upper[id] = program.add(Value(value));
  }
  std::vector<uint32_t> writes(program.values.size());
  for (Instruction& inst : program.instructions) {
    for_each_value_operand(inst, [&](Operand& operand) {
      const unsigned middle = program.value_of(operand).size;
      if (upper[operand.value] == 0 || operand.offset < middle) return;
      operand.offset -= middle;
      operand.value = upper[operand.value];
    });
    ++writes[inst.dst.value];
  }
  for (ValueId id = 1; id < program.values.size(); ++id) {
    Value& value = program.values[id];
    const bool is_local =
        value.definition == Definition::Once || value.definition == Definition::Pieces;
    if (is_local && !value.is_flag)
      value.definition = writes[id] == 1 ? Definition::Once : Definition::Pieces;
  }
}

/// Whether the instruction defines a value as whole registers of its source. A predicate does not
/// matter, since the lanes that it turns off have no other definition.
bool copies_registers(const Program& program, const Instruction& inst) {
  const Operand& from = inst.src[0];
  if (!inst.is(Opcode::Mov) || inst.saturate || inst.writes_flag() || !inst.dst) return false;
  const Value& to = program.value_of(inst.dst);
  return to.definition == Definition::Once && to.masked == program.value_of(from).masked &&
         to.size == inst.lanes.count * inst.dst.stride && to.size % kRegisterBytes == 0 &&
         from.type == inst.dst.type && from.stride == inst.dst.stride && !from.has_modifiers() &&
         from.offset % kRegisterBytes == 0;
}

/// Removes the copies by which selection joined the replies of two messages.
void read_replies_in_place(Program& program) {
  struct Place {
    ValueId reply = 0;
    uint16_t offset = 0;
  };
  std::vector<Place> places(program.values.size());
  std::vector<bool> is_reply(program.values.size());
  const auto home = [&](const Operand& operand) {
    return places[operand.value].reply != 0 ? places[operand.value].reply : operand.value;
  };
  for (const Instruction& inst : program.instructions) {
    if (inst.kind == Kind::Send) {
      if (inst.dst && program.value_of(inst.dst).definition == Definition::Once)
        is_reply[inst.dst.value] = true;
      // The two payloads of a split send must stay in different values.
      if (inst.src[1] && home(inst.src[0]) == home(inst.src[1]))
        places[inst.src[0].value] = places[inst.src[1].value] = {};
    } else if (is_reply[inst.src[0].value] && copies_registers(program, inst)) {
      places[inst.dst.value] = {inst.src[0].value, inst.src[0].offset};
    }
  }
  std::erase_if(program.instructions,
                [&](const Instruction& inst) { return places[inst.dst.value].reply != 0; });
  for (Instruction& inst : program.instructions) {
    for_each_value_operand(inst, [&](Operand& operand) {
      operand.offset += places[operand.value].offset;
      operand.value = home(operand);
    });
  }
}

}  // namespace

void split_halves(Program& program) {
  if (program.simd_width != 2 * kHalfLanes) return;
  split_instructions(program);
  split_values(program);
  read_replies_in_place(program);
}

}  // namespace genvk::codegen
