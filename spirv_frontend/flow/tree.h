// A rooted tree that answers ancestor queries in O(log n) while leaves are being added. It serves
// as the SPIR-V's dominator tree and as the tree of the IR's nested regions. Both can be thousands
// of levels deep, so walking from parent to parent would make translation quadratic.
//
// The method is skew-binary jump pointers, as in Myers's random-access stack. Besides its parent,
// each node points to one ancestor, its jump. If the parent's jump and the jump after that have the
// same length, a new node jumps to where the second ends. Otherwise it jumps to its parent.
//
//   depth           1  2  3  4  5  6  7
//   jumps to depth  0  1  0  3  4  3  0
//
// So every jump has a length of 2^k - 1, which depends only on the node's depth. A search takes the
// jump unless that would overshoot, and otherwise the parent: from depth 6 to 2 it goes 6, 3, 2.
#pragma once

#include <cstdint>
#include <vector>

namespace genvk::spirv {

class Tree {
 public:
  using Node = uint32_t;
  static constexpr Node kRoot = 0;

  /// Adds a leaf. Nodes are numbered in the order in which they are added.
  Node add(Node parent) {
    const Node once = nodes_[parent].jump;
    const Node twice = nodes_[once].jump;
    const bool equal_jumps = depth(parent) - depth(once) == depth(once) - depth(twice);
    nodes_.push_back({parent, equal_jumps ? twice : parent, depth(parent) + 1});
    return nodes_.size() - 1;
  }

  Node parent(Node node) const { return nodes_[node].parent; }
  uint32_t depth(Node node) const { return nodes_[node].depth; }

  /// Whether `outer` is `inner` or one of its ancestors.
  bool encloses(Node outer, Node inner) const {
    return outer == kRoot || ancestor_at(inner, depth(outer)) == outer;
  }

  /// The deepest node that encloses both.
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

  /// Returns `node` itself if it is no deeper than `wanted_depth`.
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
