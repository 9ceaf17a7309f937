// A list scheduler for each block. It starts from the order of the source, whose demand for
// registers is known, and lets an instruction overtake others only while its result fits beside
// the highest demand on the way. So it never causes a spill.
#include <bit>

#include "codegen/passes.h"
#include "codegen/registers/intervals.h"

namespace genvk::codegen {

namespace {

/// How far an instruction may overtake. It covers the latency of a load, and keeps the pass linear.
constexpr uint32_t kWindow = 64;
/// The rest of the register file is left for gaps between aligned values.
constexpr uint32_t kBudgetBytes = 104 * kRegisterBytes;
constexpr uint32_t kFlagCount = 4;
constexpr uint32_t kMemoryKinds = 3;

/// The cycles for which an instruction occupies its pipe: four lanes of a dword take one.
uint32_t issue_cycles(const Instruction& inst) { return std::max(2, inst.lanes.count / 4); }

/// Rough cycles until a result can be read. Only their proportions matter here.
uint32_t latency(const Instruction& inst) {
  if (inst.kind == Kind::Send) return !inst.dst ? 2 : inst.reads == kSharedMemory ? 60 : 200;
  return issue_cycles(inst) + (inst.is(Opcode::Math) ? 20 : 10);
}

class Scheduler {
 public:
  explicit Scheduler(Program& program)
      : program_(program),
        intervals_(program),
        nodes_(program.instructions.size()),
        resources_(intervals_.cells.count() + kFlagCount + kMemoryKinds) {}

  void run() {
    const std::vector<Instruction>& instructions = program_.instructions;
    output_.reserve(instructions.size());
    for (uint32_t i = 0; i < instructions.size(); ++i) {
      const Kind kind = instructions[i].kind;
      if (instructions[i].is_marker() || kind == Kind::EndOfThread || kind == Kind::SetFloatMode) {
        schedule_block(i);
        output_.push_back(instructions[i]);
        begin_ = i + 1;
      }
    }
    schedule_block(instructions.size());
    program_.instructions = std::move(output_);
  }

 private:
  struct Node {
    uint32_t first_successor = 0;
    uint32_t waiting_for = 0;
    /// The longest chain of latencies from here to the block's end.
    uint32_t height = 0;
    uint32_t ready_at = 0;
    /// The bytes that become live here, for as long as it runs ahead of its place.
    uint32_t new_bytes = 0;
    bool done = false;
  };
  /// A list cell, for a node's successors and for a resource's readers. Cell 0 ends a list.
  struct Link {
    uint32_t node = 0;
    uint32_t latency = 0;
    uint32_t next = 0;
  };
  /// A cell, a flag or a kind of memory. Nodes count from 1 here.
  struct Resource {
    uint32_t writer = 0;
    uint32_t first_reader = 0;
  };

  void order(uint32_t before, uint32_t after, uint32_t cycles) {
    if (before < begin_ || before == after) return;
    links_.push_back({after, cycles, nodes_[before].first_successor});
    nodes_[before].first_successor = links_.size() - 1;
    ++nodes_[after].waiting_for;
  }

  void access(uint32_t node, uint32_t index, bool writes, bool carries_data = true) {
    Resource& resource = resources_[index];
    if (resource.writer != 0) {
      const uint32_t writer = resource.writer - 1;
      order(writer, node, carries_data && !writes ? latency(program_.instructions[writer]) : 0);
    }
    if (!writes) {
      links_.push_back({node, 0, resource.first_reader});
      resource.first_reader = links_.size() - 1;
      return;
    }
    for (uint32_t link = resource.first_reader; link != 0; link = links_[link].next) {
      order(links_[link].node, node, 0);
    }
    resource = {node + 1, 0};
  }

  void add_dependencies(uint32_t node) {
    const Instruction& inst = program_.instructions[node];
    const uint32_t flags = intervals_.cells.count();
    if (inst.flag != 0)
      access(node, flags + program_.values[inst.flag].address, inst.writes_flag());
    for_each_value_operand(inst, [&](const Operand& operand) {
      const bool writes = &operand == &inst.dst;
      const Value& value = program_.value_of(operand);
      if (value.is_flag) access(node, flags + value.address, writes);
      const auto [first, last] = intervals_.cells.of(operand, inst.lanes);
      for (uint32_t cell = first; cell < last; ++cell) access(node, cell, writes);
    });
    for (uint32_t kind = 0; kind < kMemoryKinds; ++kind) {
      if (((inst.reads | inst.writes) >> kind & 1) == 0) continue;
      access(node, flags + kFlagCount + kind, (inst.writes >> kind & 1) != 0, false);
    }
    if (inst.dst.is_value() && intervals_.start[inst.dst.value] >= write_point(node)) {
      nodes_[node].new_bytes = program_.value_of(inst.dst).size;
    } else if (program_.value_of(inst.dst).definition == Definition::Payload) {
      nodes_[node].new_bytes = program_.value_of(inst.dst).size;
    }
  }

  void schedule_block(uint32_t end) {
    for (uint32_t node = begin_; node < end; ++node) add_dependencies(node);
    for (uint32_t node = end; node-- > begin_;) {
      uint32_t& height = nodes_[node].height = latency(program_.instructions[node]);
      for (uint32_t link = nodes_[node].first_successor; link != 0; link = links_[link].next) {
        height = std::max(height, links_[link].latency + nodes_[links_[link].node].height);
      }
    }

    ahead_bytes_ = 0;
    ready_ = 0;
    for (oldest_ = begin_; oldest_ < std::min(end, begin_ + kWindow); ++oldest_) {
      if (nodes_[oldest_].waiting_for == 0) ready_ |= 1ULL << (oldest_ - begin_);
    }
    for (oldest_ = begin_; oldest_ < end;) {
      issue(choose());
      for (; oldest_ < end && nodes_[oldest_].done; ++oldest_) {
        ahead_bytes_ -= nodes_[oldest_].new_bytes;
        const uint32_t entering = oldest_ + kWindow;
        ready_ = ready_ >> 1 | uint64_t{entering < end && nodes_[entering].waiting_for == 0}
                                   << (kWindow - 1);
      }
    }
  }

  /// The instruction that can start soonest, and of those the one that most others wait for.
  uint32_t choose() const {
    const auto start = [&](uint32_t node) { return std::max(now_, nodes_[node].ready_at); };
    const bool roomy = intervals_.peak + ahead_bytes_ + 8 * kRegisterBytes <= kBudgetBytes;
    uint32_t best = oldest_;
    uint32_t demand = roomy ? intervals_.peak : 0;
    uint32_t passed = oldest_;
    for (uint64_t ready = ready_ & ~1ULL; ready != 0; ready &= ready - 1) {
      const uint32_t node = oldest_ + std::countr_zero(ready);
      for (; !roomy && passed < node; ++passed)
        demand = std::max(demand, intervals_.pressure[passed]);
      if (demand + ahead_bytes_ + nodes_[node].new_bytes > kBudgetBytes) continue;
      if (start(node) < start(best) ||
          (start(node) == start(best) && nodes_[node].height > nodes_[best].height)) {
        best = node;
      }
    }
    return best;
  }

  void issue(uint32_t node) {
    const Instruction& inst = program_.instructions[node];
    output_.push_back(inst);
    nodes_[node].done = true;
    ready_ &= ~(1ULL << (node - oldest_));
    ahead_bytes_ += nodes_[node].new_bytes;
    now_ = std::max(now_, nodes_[node].ready_at);
    for (uint32_t link = nodes_[node].first_successor; link != 0; link = links_[link].next) {
      const uint32_t next = links_[link].node;
      nodes_[next].ready_at = std::max(nodes_[next].ready_at, now_ + links_[link].latency);
      if (--nodes_[next].waiting_for == 0 && next - oldest_ < kWindow)
        ready_ |= 1ULL << (next - oldest_);
    }
    now_ += issue_cycles(inst);
  }

  Program& program_;
  const Intervals intervals_;
  std::vector<Node> nodes_;
  std::vector<Resource> resources_;
  std::vector<Link> links_{Link{}};
  std::vector<Instruction> output_;

  uint32_t begin_ = 0;
  /// The first instruction of the source order that is not issued. It is always ready.
  uint32_t oldest_ = 0;
  /// A bit for each instruction of the window, from the oldest, that waits for no other.
  uint64_t ready_ = 0;
  uint32_t ahead_bytes_ = 0;
  uint32_t now_ = 0;
};

}  // namespace

void schedule(Program& program) { Scheduler(program).run(); }

}  // namespace genvk::codegen
