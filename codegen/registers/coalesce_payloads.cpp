// Removes the copies that build a message's payload.
//
// A send takes its operands from consecutive registers, so selection copies each of them into one
// value (Definition::Payload). Where an operand is computed shortly before, in the same block and
// with the same layout, this pass renames it to its bytes of the payload, and drops the copy:
//
//   %2 = add %1, 1
//   %3+32 = mov %2     =>    %3+32 = add %1, 1
//   send %3                  send %3
//
// Invariant: each byte of a payload is written once. So any other reader of the operand finds it
// there too, and no test of interference is needed.
#include <vector>

#include "codegen/registers/passes.h"

namespace genvk::codegen {

namespace {

/// How many instructions before its copy an operand may be defined. From then on it is tied to the
/// rest of the payload, which makes both harder to place and to spill.
constexpr uint32_t kMaxDistance = 96;

/// What is known of a value that might be computed inside a payload.
struct Candidate {
  /// The position of its first write, counted from 1.
  uint32_t defined_at = 0;
  uint32_t read_count = 0;
  /// A send reads the value directly, and must not find it inside its other payload.
  bool is_sent = false;
  /// The payload that the value has been merged into, or 0, and its byte offset there.
  ValueId payload = 0;
  uint16_t offset = 0;
};

bool can_compute_in_place(const Program& program, const Instruction& copy,
                          const Instruction& producer, const Candidate& candidate) {
  const Operand& source = copy.src[0];
  const Value& value = program.value_of(source);
  const bool is_final = value.definition == Definition::Once ||
                        (value.definition == Definition::Pieces && candidate.read_count == 1);
  if (!is_final || candidate.payload != 0 || candidate.is_sent || producer.lanes != copy.lanes ||
      source.offset != 0 || source.stride != copy.dst.stride) {
    return false;
  }
  // A scalar with other readers would keep a whole register of the payload alive for them.
  if (source.stride == 0) return candidate.read_count == 1 && value.size <= 8;
  return value.size == source.stride * copy.lanes.count;
}

}  // namespace

void coalesce_payloads(Program& program) {
  std::vector<Instruction>& instructions = program.instructions;
  std::vector<Candidate> candidates(program.values.size());
  for (uint32_t i = 0; i < instructions.size(); ++i) {
    uint32_t& defined_at = candidates[instructions[i].dst.value].defined_at;
    if (defined_at == 0) defined_at = i + 1;
    for (const Operand& source : instructions[i].src) {
      ++candidates[source.value].read_count;
      candidates[source.value].is_sent |= instructions[i].kind == Kind::Send;
    }
  }

  std::vector<bool> removed(instructions.size());
  uint32_t block_start = 0;
  for (uint32_t i = 0; i < instructions.size(); ++i) {
    const Instruction& copy = instructions[i];
    if (copy.is_marker()) block_start = i + 1;
    const bool builds_payload = program.value_of(copy.dst).definition == Definition::Payload;
    if (!builds_payload || !copy.is_raw_copy() || !copy.src[0].is_value()) continue;
    Candidate& candidate = candidates[copy.src[0].value];
    if (candidate.defined_at > block_start && candidate.defined_at + kMaxDistance > i &&
        can_compute_in_place(program, copy, instructions[candidate.defined_at - 1], candidate)) {
      candidate.payload = copy.dst.value;
      candidate.offset = copy.dst.offset;
      removed[i] = true;
    }
  }

  for (Instruction& inst : instructions) {
    for_each_value_operand(inst, [&](Operand& operand) {
      const Candidate& candidate = candidates[operand.value];
      if (candidate.payload == 0) return;
      operand.value = candidate.payload;
      operand.offset += candidate.offset;
    });
  }
  program.erase(removed);
}

}  // namespace genvk::codegen
