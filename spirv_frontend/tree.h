#pragma once

#include <cstdint>
#include <vector>

namespace genvk::spirv {

/// A tree that grows by leaves and finds ancestors in logarithmic time. Beside its parent, each
/// node has one longer jump upward, and the lengths of those follow the skew-binary numbers.
class Tree {
 public:
  using Node = uint32_t;
  static constexpr Node kRoot = 0;

  Node add(Node parent) {
    const Node once = nodes_[parent].jump;
    const Node twice = nodes_[once].jump;
    const bool equal_jumps = depth(parent) - depth(once) == depth(once) - depth(twice);
    nodes_.push_back({parent, equal_jumps ? twice : parent, depth(parent) + 1});
    return nodes_.size() - 1;
  }

  Node parent(Node node) const { return nodes_[node].parent; }
  uint32_t depth(Node node) const { return nodes_[node].depth; }

  /// A node encloses itself.
  bool encloses(Node outer, Node inner) const {
    return outer == kRoot || ancestor_at(inner, depth(outer)) == outer;
  }

  Node common_ancestor(Node a, Node b) const {
    a = ancestor_at(a, depth(b));
    b = ancestor_at(b, depth(a));
    while (a != b) {
      const bool jumps_meet = nodes_[a].jump == nodes_[b].jump;
      a = jumps_meet ? parent(a) : nodes_[a].jump;
      b = jumps_meet ? parent(b) : nodes_[b].jump;
    }
    return a;
  }

 private:
  struct Links {
    Node parent = kRoot;
    Node jump = kRoot;
    uint32_t depth = 0;
  };

  Node ancestor_at(Node node, uint32_t wanted_depth) const {
    while (depth(node) > wanted_depth) {
      const Node jump = nodes_[node].jump;
      node = depth(jump) >= wanted_depth ? jump : parent(node);
    }
    return node;
  }

  std::vector<Links> nodes_{1};
};

}  // namespace genvk::spirv
