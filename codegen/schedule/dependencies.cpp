// Builds the scheduler's dependency graph, in one forward walk over each block.
//
// The resources are each register of a value (a vreg), each flag register, and each kind of memory.
// A resource remembers its latest write and the reads since. A new access gets an edge from that
// write, and a new write also gets one from each of those reads:
//
//   0  %1 = send ...       0 -> 1, read after write, with the latency of the load
//   1  %2 = add %1, %3     1 -> 2, write after read, with no latency
//   2  %3 = mov 0
//
// Invariant: every edge points forward within one block. So the original order is a valid schedule,
// and one backward walk finds the critical paths.
#include "codegen/schedule/dependencies.h"

#include <algorithm>
#include <bit>

namespace genvk::codegen {

namespace {

/// Latencies in cycles, as Intel's compiler has them (docs/internals/timing.md). Buffers are taken
/// to miss L3 half the time.
constexpr uint32_t kArithmeticLatency = 14;
constexpr uint32_t kMathLatency = 24;
constexpr uint32_t kSharedLatency = 150;
constexpr uint32_t kGlobalLatency = 270;
constexpr uint32_t kBarrierLatency = 200;

bool is_load(const Instruction& inst) { return inst.kind == Kind::Send && inst.dst; }

/// The cycles from the issue of an instruction until its result can be read.
uint32_t latency(const Instruction& inst) {
  if (is_load(inst)) return inst.reads == kSharedMemory ? kSharedLatency : kGlobalLatency;
  if (inst.kind == Kind::Send) return 2;
  if (inst.kind == Kind::Indirect || inst.kind == Kind::MultiplyHigh) return 2 * kArithmeticLatency;
  return std::max(issue_cycles(inst), inst.is(Opcode::Math) ? kMathLatency : kArithmeticLatency);
}

}  // namespace

uint32_t issue_cycles(const Instruction& inst) {
  if (inst.kind == Kind::Send) return 2;
  const unsigned bytes = std::max<unsigned>(inst.dst.stride, inst.src[0].size());
  const uint32_t cycles = 2 * registers_for(inst.lanes.count * bytes);
  return inst.is(Opcode::Math) ? 2 * cycles : cycles;
}

DependencyGraph::DependencyGraph(const Program& program, const VirtualRegisters& vregs)
    : program_(program),
      vregs_(vregs),
      nodes_(program.instructions.size()),
      registers_(vregs.count()) {
  links_.reserve(4 * program.instructions.size());
}

void DependencyGraph::add_block(uint32_t begin, uint32_t end) {
  block_begin_ = begin;
  for (uint32_t node = begin; node < end; ++node) add_instruction(node);
  for (uint32_t index = end; index-- > begin;) {
    Node& node = nodes_[index];
    node.critical_path = latency(program_.instructions[index]);
    node.starts_load = is_load(program_.instructions[index]);
    for_each_successor(index, [&](uint32_t next, uint32_t cycles) {
      node.critical_path = std::max(node.critical_path, cycles + nodes_[next].critical_path);
      node.starts_load |= cycles != 0 && is_load(program_.instructions[next]);
    });
  }
}

void DependencyGraph::add_instruction(uint32_t node) {
  const Instruction& inst = program_.instructions[node];
  if (inst.flag != 0)
    add_access(node, flags_[program_.values[inst.flag].address], inst.writes_flag());
  for_each_value_operand(inst, [&](const Operand& operand) {
    const bool is_write = &operand == &inst.dst;
    const Value& value = program_.value_of(operand);
    if (value.is_flag) add_access(node, flags_[value.address], is_write);
    for (const uint32_t vreg : vregs_.of(operand, inst.lanes))
      add_access(node, registers_[vreg], is_write);
  });
  if ((inst.reads | inst.writes) != 0) add_memory_accesses(node);
}

void DependencyGraph::add_memory_accesses(uint32_t node) {
  const Instruction& inst = program_.instructions[node];
  // A barrier's message counts as a write to all memory, so it is the latest write before its
  // `wait`. A latency between the two lets other work fill the time until the other threads arrive.
  const bool waits_for_barrier = inst.kind == Kind::Wait && !inst.src[0];
  if (waits_for_barrier && memories_[0].writer != 0)
    add_edge(memories_[0].writer - 1, node, kBarrierLatency);
  for (uint32_t kind = 0; kind < kMemoryKinds; ++kind) {
    if (((inst.reads | inst.writes) >> kind & 1) != 0)
      add_access(node, memories_[kind], (inst.writes >> kind & 1) != 0, /*has_latency=*/false);
  }
  // A buffer that the shader only reads may be bound to the same memory as one that it writes. So a
  // store stays after the loads from such buffers, although they may move ahead of an earlier
  // store.
  if ((inst.writes & kGlobalMemory) != 0)
    order_after_readers(node, memories_[std::countr_zero<unsigned>(kInputMemory)]);
}

/// The hardware's scoreboard holds back a write, as well as a read, until the previous write of the
/// register has ended. So both get that write's latency. Accesses to memory only keep their order.
void DependencyGraph::add_access(uint32_t node, Resource& resource, bool is_write,
                                 bool has_latency) {
  if (resource.writer != 0) {
    const uint32_t writer = resource.writer - 1;
    add_edge(writer, node, has_latency ? latency(program_.instructions[writer]) : 0);
  }
  if (is_write) {
    order_after_readers(node, resource);
    resource.writer = node + 1;
  } else {
    links_.push_back({node, 0, resource.first_reader});
    resource.first_reader = links_.size() - 1;
  }
}

void DependencyGraph::order_after_readers(uint32_t node, Resource& resource) {
  for (uint32_t link = resource.first_reader; link != 0; link = links_[link].next)
    add_edge(links_[link].node, node, 0);
  resource.first_reader = 0;
}

/// Resources are not reset between blocks. An edge from an earlier block is dropped here instead.
void DependencyGraph::add_edge(uint32_t before, uint32_t after, uint32_t cycles) {
  if (before < block_begin_ || before == after) return;
  links_.push_back({after, cycles, nodes_[before].first_successor});
  nodes_[before].first_successor = links_.size() - 1;
  ++nodes_[after].pending_predecessors;
}

}  // namespace genvk::codegen
