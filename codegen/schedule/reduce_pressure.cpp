// Reorders the blocks that need too many registers, before the scheduler hides their latencies.
//
// The method is bottom-up list scheduling with pressure as its only goal. Of the instructions whose
// successors have all been placed, it takes the one that adds the fewest live bytes above itself:
// its sources that are not live yet, less its result. So it uses up what is live before it opens
// anything new, and a load lands just above its first reader.
//
//   %1 = send a          %1 = send a
//   %2 = send b    =>    %3 = mad %3, %1, x
//   %3 = mad %3, %1, x   %2 = send b
//   %4 = mad %4, %2, x   %4 = mad %4, %2, x
//
// Reading one component of a reply counts as opening all of it, since they all come from one load.
// A greedy order can be worse than the original, so several strategies are tried, and a new order
// is kept only if it exceeds the budget by less.
#include <algorithm>
#include <array>
#include <queue>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "codegen/registers/passes.h"
#include "codegen/schedule/dependencies.h"
#include "codegen/schedule/schedule.h"

namespace genvk::codegen {

namespace {

/// How the next instruction is picked among those that are ready.
enum class Rule : uint8_t {
  /// The latest in the original order.
  Original,
  /// The one that adds the fewest live bytes, and of those the latest.
  Greedy,
  /// Likewise, but a tie goes to the newest, which finishes one expression before the next.
  DepthFirst,
};

struct Strategy {
  Rule rule;
  /// Whether the upper half of SIMD32 code comes after the lower, as far as dependences allow.
  bool separates_halves = false;
};

constexpr auto kStrategies = std::to_array<Strategy>(
    {{Rule::Original, true}, {Rule::Greedy, true}, {Rule::Greedy}, {Rule::DepthFirst}});

/// How much worse it is to spill inside a block than to keep a value out of the registers for the
/// part of the block that does not use it.
constexpr uint64_t kWorkingSetWeight = 8;

class PressureOrderer {
 public:
  PressureOrderer(Program& program, const Intervals& intervals)
      : program_(program), intervals_(intervals) {}

  void reorder(uint32_t begin, uint32_t end) {
    begin_ = begin;
    end_ = end;
    link_block();
    std::vector<uint32_t> best;
    for (uint32_t node = begin; node < end; ++node) best.push_back(node);
    uint64_t least = excess_of(best);
    for (const Strategy& strategy : kStrategies) {
      if (least == 0 || (strategy.separates_halves && program_.simd_width != 32)) continue;
      std::vector<uint32_t> order = find_order(strategy);
      const uint64_t excess = excess_of(order);
      if (excess >= least) continue;
      least = excess;
      best = std::move(order);
    }
    apply_order(program_, begin, best);
  }

 private:
  /// The head of a linked list in `links_`. 0 ends a list.
  using List = uint32_t;
  struct Link {
    uint32_t node = 0;
    List next = 0;
  };
  struct Node {
    List predecessors = 0;
    uint32_t successor_count = 0;
    /// The bytes whose life it begins.
    int32_t born_bytes = 0;
    /// Its entries in `mentions_`.
    uint32_t first_mention = 0;
    uint32_t mention_count = 0;
    /// The state of one search.
    uint32_t unplaced_successors = 0;
    bool is_placed = false;
  };
  struct ValueState {
    /// The readers in this block.
    List readers = 0;
    /// The bytes of it that die in this block.
    int32_t dying_bytes = 0;
    /// The number of the latest search in which a reader has been placed.
    uint32_t opened_in = 0;
  };

  /// A vreg that the block accesses.
  struct Accessed {
    uint32_t vreg = 0;
    int32_t bytes = 0;
  };

  void prepend(List& list, uint32_t node) {
    links_.push_back({node, list});
    list = links_.size() - 1;
  }

  void link_block() {
    graph_.add_block(begin_, end_);
    accessed_.clear();
    mentions_.clear();
    for (uint32_t node = begin_; node < end_; ++node) {
      graph_.for_each_successor(node, [&](uint32_t next, uint32_t /*latency*/) {
        prepend(nodes_[next].predecessors, node);
        ++nodes_[node].successor_count;
      });
      for (const Operand& source : program_.instructions[node].src) {
        if (source.is_value()) add_reader(source.value, node);
      }
      list_mentions(node);
    }
  }

  void add_reader(ValueId id, uint32_t node) {
    ValueState& state = values_[id];
    prepend(state.readers, node);
    state.dying_bytes = 0;
    for (const uint32_t vreg : intervals_.vregs.of(id))
      state.dying_bytes += ends_in_block(vreg) ? vreg_bytes(program_.values[id]) : 0;
  }

  /// Every strategy needs the vregs of each operand, so they are found once.
  [[gnu::flatten]] void list_mentions(uint32_t node) {
    const Instruction& inst = program_.instructions[node];
    nodes_[node].first_mention = mentions_.size();
    for_each_value_operand(inst, [&](const Operand& operand) {
      const int32_t bytes = vreg_bytes(program_.value_of(operand));
      for (const uint32_t vreg : intervals_.vregs.of(operand, inst.lanes)) {
        uint32_t& index = index_of_[vreg];
        if (index >= accessed_.size() || accessed_[index].vreg != vreg) {
          index = accessed_.size();
          accessed_.push_back({vreg, bytes});
        }
        mentions_.push_back(index);
        if (&operand == &inst.dst && intervals_.begin[vreg] == write_point(node))
          nodes_[node].born_bytes += bytes;
      }
    });
    nodes_[node].mention_count = mentions_.size() - nodes_[node].first_mention;
  }

  bool begins_in_block(uint32_t vreg) const { return intervals_.begin[vreg] > read_point(begin_); }
  bool ends_in_block(uint32_t vreg) const { return intervals_.end[vreg] < read_point(end_); }

  /// By how many bytes the pressure above the node exceeds that below it.
  int32_t growth(uint32_t node) const {
    const Instruction& inst = program_.instructions[node];
    int32_t bytes = -nodes_[node].born_bytes;
    for (size_t i = 0; i < inst.src.size(); ++i) {
      const ValueId id = inst.src[i].value;
      const bool is_repeated =
          (i > 0 && inst.src[0].value == id) || (i > 1 && inst.src[1].value == id);
      if (!is_repeated && values_[id].opened_in != search_) bytes += values_[id].dying_bytes;
    }
    return bytes;
  }

  /// The highest goes first. Its last member is the node.
  using Priority = std::tuple<bool, int32_t, int32_t, uint32_t>;

  Priority priority(uint32_t node, Strategy strategy, int32_t step) const {
    const Lanes lanes = program_.instructions[node].lanes;
    const bool is_lower_half = !lanes.no_mask && lanes.first + lanes.count <= 16;
    const bool is_late = strategy.separates_halves && !is_lower_half;
    return {is_late, strategy.rule == Rule::Original ? 0 : -growth(node),
            strategy.rule == Rule::DepthFirst ? step : 0, node};
  }

  /// A node is queued again whenever its growth falls, and its older entries are skipped.
  std::vector<uint32_t> find_order(Strategy strategy) {
    ++search_;
    std::vector<uint32_t> order;
    order.reserve(end_ - begin_);
    std::priority_queue<Priority> ready;
    const auto offer = [&](uint32_t node) {
      if (nodes_[node].unplaced_successors != 0 || nodes_[node].is_placed) return;
      ready.push(priority(node, strategy, order.size()));
    };
    for (uint32_t node = begin_; node < end_; ++node) {
      nodes_[node].unplaced_successors = nodes_[node].successor_count;
      nodes_[node].is_placed = false;
      offer(node);
    }
    while (order.size() < end_ - begin_) {
      const uint32_t node = std::get<3>(ready.top());
      ready.pop();
      if (std::exchange(nodes_[node].is_placed, true)) continue;
      order.push_back(node);
      for (const Operand& source : program_.instructions[node].src) {
        if (std::exchange(values_[source.value].opened_in, search_) == search_) continue;
        for (List at = values_[source.value].readers; at != 0 && links_[at].node >= begin_;
             at = links_[at].next) {
          offer(links_[at].node);
        }
      }
      for (List at = nodes_[node].predecessors; at != 0; at = links_[at].next) {
        --nodes_[links_[at].node].unplaced_successors;
        offer(links_[at].node);
      }
    }
    std::ranges::reverse(order);
    return order;
  }

  /// Rates an order by the squares of the registers by which its instructions are above high
  /// pressure, so that a high peak counts for most. The same is added for the working set: the
  /// vregs that the block has accessed already, and will access again.
  uint64_t excess_of(const std::vector<uint32_t>& order) const {
    std::vector<int32_t> live_change(order.size());
    std::vector<int32_t> working_change(order.size());
    std::vector<uint32_t> first(accessed_.size(), ~0U);
    std::vector<uint32_t> last(accessed_.size());
    for (uint32_t at = 0; at < order.size(); ++at) {
      const Node& node = nodes_[order[at]];
      for (const uint32_t i :
           std::span(mentions_).subspan(node.first_mention, node.mention_count)) {
        first[i] = std::min(first[i], at);
        last[i] = at;
      }
    }
    for (size_t i = 0; i < accessed_.size(); ++i) {
      const auto [vreg, bytes] = accessed_[i];
      working_change[first[i]] += bytes;
      working_change[last[i]] -= bytes;
      if (begins_in_block(vreg)) live_change[first[i]] += bytes;
      if (ends_in_block(vreg)) live_change[last[i]] -= bytes;
    }
    const auto sum_of_squares = [](int64_t bytes, const std::vector<int32_t>& changes) {
      uint64_t sum = 0;
      for (const int32_t change : changes) {
        bytes += change;
        const int64_t over = std::max<int64_t>(0, bytes / kRegisterBytes - kHighPressureRegisters);
        sum += over * over;
      }
      return sum;
    };
    return sum_of_squares(intervals_.pressure[begin_ == 0 ? 0 : begin_ - 1], live_change) +
           kWorkingSetWeight * sum_of_squares(0, working_change);
  }

  Program& program_;
  const Intervals& intervals_;
  DependencyGraph graph_{program_, &intervals_.vregs};
  std::vector<Link> links_{Link{}};
  std::vector<Node> nodes_ = std::vector<Node>(program_.instructions.size());
  std::vector<ValueState> values_ = std::vector<ValueState>(program_.values.size());
  std::vector<Accessed> accessed_;
  /// For each vreg, its index in `accessed_`. That is stale unless the entry there names the vreg.
  std::vector<uint32_t> index_of_ = std::vector<uint32_t>(intervals_.vregs.count());
  /// The indices in `accessed_` of what each node reads and writes.
  std::vector<uint32_t> mentions_;
  uint32_t search_ = 0;
  /// The block's first position, and the one after its last.
  uint32_t begin_ = 0;
  uint32_t end_ = 0;
};

}  // namespace

void order_for_pressure(Program& program, const Intervals& intervals) {
  const HighPressure high(intervals, kHighPressureRegisters);
  PressureOrderer orderer(program, intervals);
  for_each_region(program, [&](uint32_t begin, uint32_t end) {
    if (high.within(begin, end)) orderer.reorder(begin, end);
  });
}

void reduce_pressure(Program& program, Intervals& intervals) {
  for (const auto step : {sink_to_readers, order_for_pressure}) {
    if (intervals.peak <= kHighPressureRegisters * kRegisterBytes) return;
    step(program, intervals);
    intervals = Intervals(program);
  }
  if (rematerialize(program, intervals, abi::kPressureBudget)) intervals = Intervals(program);
}

}  // namespace genvk::codegen
