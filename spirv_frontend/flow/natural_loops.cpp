// Orders the blocks of a function that has no merge instructions, as OpenCL's need not.
//
// The structurizer needs a topological order in which each loop is contiguous and has one header.
// The loops are those of Steensgaard's loop nesting forest. Each strongly connected component with
// a cycle is a loop, and its entries are the blocks that are reached from outside it. With the
// edges to its entries cut, the components of what remains are its inner loops. Tarjan's algorithm
// finds the components in reverse topological order, which gives the order too.
//
// A loop with one entry is a natural loop. One with several is irreducible, and gets a new header,
// a dispatcher, through which every edge to an entry passes. No block is copied:
//
//   if (c) goto b;              next = c ? b : a
//   a: ...                      loop { if (next == a) { a: ...; next = b }
//   b: ...; if (d) goto a;             else           { b: ...; if (!d) break; next = a } }
//
// A block is searched once for each loop around it. The steps count against the limit of work.

#include <algorithm>
#include <functional>

#include "spirv_frontend/flow/flow_graph.h"
#include "spirv_frontend/grammar/limits.h"

namespace genvk::spirv {
namespace {

using Nodes = std::vector<uint32_t>;

/// The strongly connected components of parts of one graph.
class Components {
 public:
  explicit Components(const std::vector<Nodes>& successors)
      : successors_(successors), nodes_(successors.size()) {}

  /// Ignores the edges to the node from now on.
  void cut(uint32_t node) { nodes_[node].is_cut = true; }
  /// Makes the next search visit these nodes again, and no others.
  void reopen(const Nodes& nodes) {
    for (const uint32_t node : nodes) nodes_[node].number = kUnseen;
  }
  bool has_cycle(const Nodes& component) const {
    const uint32_t node = component[0];
    return component.size() > 1 ||
           (!nodes_[node].is_cut && std::ranges::count(successors_[node], node) != 0);
  }

  /// Appends the components that the root reaches, each after all that it reaches.
  void search(uint32_t root, std::vector<Nodes>& found) {
    enter(root);
    while (!path_.empty()) {
      require_within(++steps_, limit::kWork, "steps of finding loops");
      auto& [node, next_edge] = path_.back();
      if (next_edge == successors_[node].size()) {
        leave(found);
        continue;
      }
      const uint32_t successor = successors_[node][next_edge++];
      if (nodes_[successor].is_cut) continue;
      if (nodes_[successor].number == kUnseen) {
        enter(successor);
      } else {
        nodes_[node].low = std::min(nodes_[node].low, nodes_[successor].number);
      }
    }
  }

 private:
  static constexpr uint32_t kUnseen = 0;
  /// The number of a node whose component is complete. It lowers no other node's `low`.
  static constexpr uint32_t kDone = ~0U;

  struct Node {
    /// The order of discovery, and the lowest such number that the node is known to reach.
    uint32_t number = kUnseen;
    uint32_t low = 0;
    bool is_cut = false;
  };

  void enter(uint32_t node) {
    nodes_[node].number = nodes_[node].low = ++last_number_;
    open_.push_back(node);
    path_.emplace_back(node, 0);
  }

  void leave(std::vector<Nodes>& found) {
    const uint32_t node = path_.back().first;
    path_.pop_back();
    if (nodes_[node].low != nodes_[node].number) {
      uint32_t& low = nodes_[path_.back().first].low;
      low = std::min(low, nodes_[node].low);
      return;
    }
    for (Nodes& component = found.emplace_back(); nodes_[node].number != kDone; open_.pop_back()) {
      component.push_back(open_.back());
      nodes_[open_.back()].number = kDone;
    }
  }

  const std::vector<Nodes>& successors_;
  std::vector<Node> nodes_;
  /// The depth-first path, each node with the index of its next edge.
  std::vector<std::pair<uint32_t, uint32_t>> path_;
  /// The nodes that have been entered and have no component yet.
  Nodes open_;
  uint32_t last_number_ = 0;
  uint64_t steps_ = 0;
};

/// Puts the reachable blocks in order, with a dispatcher before each irreducible loop.
class LoopOrder {
 public:
  LoopOrder(std::vector<Block>& unsorted, const std::vector<Nodes>& successors)
      : unsorted_(unsorted),
        components_(successors),
        predecessors_(unsorted.size()),
        loop_of_(unsorted.size()) {
    components_.search(0, pending_);
    for (const Nodes& component : pending_) {
      for (const uint32_t node : component) {
        for (const uint32_t successor : successors[node]) predecessors_[successor].push_back(node);
      }
    }
    require(predecessors_[0].empty(), "a branch goes to its function's first block");
  }

  std::vector<Block> run() {
    while (!pending_.empty()) {
      const Nodes component = std::move(pending_.back());
      pending_.pop_back();
      if (component.empty()) {
        blocks_[headers_.back()].loop_end = blocks_.size();
        headers_.pop_back();
      } else if (components_.has_cycle(component)) {
        open_loop(component);
      } else {
        add_block(component[0]);
      }
    }
    return std::move(blocks_);
  }

 private:
  void open_loop(const Nodes& loop) {
    require_within(headers_.size() + 1, limit::kNesting, "nested branches and loops");
    ++last_loop_;
    for (const uint32_t node : loop) loop_of_[node] = last_loop_;
    const auto is_outside = [&](uint32_t node) { return loop_of_[node] != last_loop_; };
    Nodes entries;
    for (const uint32_t node : loop) {
      if (std::ranges::any_of(predecessors_[node], is_outside)) entries.push_back(node);
    }
    headers_.push_back(blocks_.size());
    for (const uint32_t entry : entries) {
      components_.cut(entry);
      if (entries.size() > 1) unsorted_[entry].dispatcher = headers_.back();
    }
    if (entries.size() > 1) blocks_.push_back({.is_merge = true});
    pending_.emplace_back();
    components_.reopen(loop);
    std::ranges::sort(entries, std::greater{});
    for (const uint32_t entry : entries) components_.search(entry, pending_);
  }

  void add_block(uint32_t node) {
    Block& block = unsorted_[node];
    block.merge = nullptr;
    block.is_merge = predecessors_[node].size() > 1;
    if (block.dispatcher) blocks_[*block.dispatcher].entries.push_back(blocks_.size());
    blocks_.push_back(block);
    // llvm-spirv puts the OpLoopMerge of a loop that tests at its bottom in some later block.
    if (block.loop_hints != nullptr && !headers_.empty()) {
      blocks_[headers_.back()].loop_hints = block.loop_hints;
    }
  }

  std::vector<Block>& unsorted_;
  Components components_;
  std::vector<Nodes> predecessors_;
  /// A stack of the components that are still to be placed. An empty one marks the end of a loop.
  std::vector<Nodes> pending_;
  /// The positions of the headers of the open loops.
  Nodes headers_;
  /// For each node, the number of the last loop that was opened around it.
  Nodes loop_of_;
  uint32_t last_loop_ = 0;
  std::vector<Block> blocks_;
};

}  // namespace

void FlowGraph::order_unstructured_blocks(std::vector<Block> unsorted) {
  std::vector<Nodes> successors(unsorted.size());
  for (uint32_t node = 0; node < unsorted.size(); ++node) {
    Nodes& targets = successors[node];
    push_successors(unsorted[node], targets);
    // What is searched first is placed last, so this keeps the module's order where it can.
    std::ranges::sort(targets, std::greater{});
    targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
  }
  blocks_ = LoopOrder(unsorted, successors).run();
  std::ranges::fill(positions_, kUnreachable);
  for (uint32_t position = 0; position < blocks_.size(); ++position) {
    const Block& block = blocks_[position];
    if (block.entries.empty())
      positions_[module_.index_of(block.label) - first_instruction_] = position;
  }
}

}  // namespace genvk::spirv
