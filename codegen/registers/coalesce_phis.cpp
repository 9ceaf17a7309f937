// Removes the copies around phis, by merging the values that they connect.
//
// The input has no registers yet, and is already out of SSA form: each phi is a value of its own
// (Definition::Phi), which a copy writes on every incoming edge and another copy reads at the join.
// The other values that take part here have a single definition (Definition::Once).
//
//   %1 = mov 0             The phi is %1.                   %1 = mov 0
//   loop                                                    loop
//     %2 = mov %1          %2 is its result.         =>       %1 = add %1, 1
//     %3 = add %2, 1                                          break
//     break                                                 endloop
//     %1 = mov %3          %3 is its operand.               use %1
//   endloop
//   use %3                 With `use %2` here, %2 and %3 would interfere, and one copy would stay.
//
// The method is coalescing with value-based interference (Boissinot and others, "Revisiting
// Out-of-SSA Translation"): two values interfere only where both are live and hold different
// things. So a live range is a list of segments, each labelled with the SSA value that it holds.
// The copies are visited from the deepest loop outwards, and a union-find merges the classes of
// their two sides unless those interfere. A last step, reuse_holes, adds temporaries to the
// classes.
//
// Invariant: the live range of a class is the union of those of its members, and holds one thing at
// each point. So all members can be renamed to one value.
//
// A label stands for the latest result of that SSA value's definition, so equal labels mean equal
// bits in a loop too. A phi carries another value's label only within the block of the copy, where
// that value is not computed anew while both are live. Elsewhere, and so across a back edge, the
// phi is labelled with itself.
//
// Liveness depends on the kind of value, because a thread whose lanes diverge runs both arms of an
// `if`. A masked value has bytes for each lane, which only that lane writes, so it is live along
// the logical edges, those that a single lane takes. An unmasked value, such as a scalar, is
// written for all lanes at once. It is live along the physical edges too, which only the whole
// thread takes: from one arm of a divergent `if` into the other, and from the bottom of a divergent
// loop to its exit.
#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

#include "codegen/machine/cfg.h"
#include "codegen/registers/intervals.h"
#include "codegen/registers/passes.h"

namespace genvk::codegen {

namespace {

/// From program point `begin` to `end`, inclusive, a value is live and equals the SSA value
/// `content`. Instruction i reads at point 2i and writes at 2i + 1.
struct Segment {
  uint32_t begin;
  uint32_t end;
  ValueId content;
};

/// Its segments are sorted and disjoint. The space between two of them is a hole.
using LiveRange = std::vector<Segment>;

/// A read or write of a value, and what the value holds there.
struct Access {
  uint32_t point;
  uint32_t block;
  bool is_write;
  ValueId content;
};

/// A value on either side of a phi's copy, as a node of the union-find.
struct Node {
  ValueId value = 0;
  /// The root of a class is its own parent, and its value is the one that all members become.
  uint32_t parent = 0;
  /// The value's own accesses, in the order of the code.
  std::vector<Access> accesses;
  /// At a root, this is the live range of the whole class.
  LiveRange range;
  /// At a root, the last point of the latest temporary that reuse_holes has put into the class.
  uint32_t filled_until = 0;
};

LiveRange::const_iterator first_ending_at_or_after(const LiveRange& range, uint32_t point) {
  return std::ranges::lower_bound(range, point, {}, &Segment::end);
}

/// Whether the ranges overlap with different contents. It searches `large` for each of `small`.
bool interfere(const LiveRange& large, const LiveRange& small) {
  return std::ranges::any_of(small, [&](const Segment& segment) {
    for (auto other = first_ending_at_or_after(large, segment.begin);
         other != large.end() && other->begin <= segment.end; ++other) {
      if (other->content != segment.content) return true;
    }
    return false;
  });
}

/// Adds `small` to `large`. They do not interfere, so segments that overlap can be fused.
void merge_into(LiveRange& large, const LiveRange& small) {
  for (Segment segment : small) {
    const auto first = first_ending_at_or_after(large, segment.begin);
    auto last = first;
    for (; last != large.end() && last->begin <= segment.end; ++last) {
      segment.begin = std::min(segment.begin, last->begin);
      segment.end = std::max(segment.end, last->end);
    }
    large.insert(large.erase(first, last), segment);
  }
}

class PhiCoalescer {
 public:
  explicit PhiCoalescer(Program& program) : program_(program), node_of_(program.values.size()) {}

  void run() {
    const std::vector<Copy> copies = find_copies();
    if (copies.empty()) return;
    blocks_ = find_blocks(program_);
    last_live_out_.resize(blocks_.size());
    find_accesses();
    for (uint32_t node = 1; node < nodes_.size(); ++node) compute_live_range(node);

    std::vector<bool> removed(program_.instructions.size());
    for (const Copy& copy : copies) {
      const Instruction& inst = program_.instructions[copy.instruction];
      removed[copy.instruction] = try_merge(root_of(inst.dst.value), root_of(inst.src[0].value));
    }
    reuse_holes();
    for (Instruction& inst : program_.instructions) {
      for_each_value_operand(inst, [&](Operand& operand) {
        if (node_of_[operand.value] != 0) operand.value = nodes_[root_of(operand.value)].value;
      });
    }
    program_.erase(removed);
  }

 private:
  struct Copy {
    uint32_t instruction;
    uint32_t loop_depth;
  };

  /// Whether the instruction copies a whole value to or from a phi that has the same layout.
  bool is_phi_copy(const Instruction& inst) const {
    if (!inst.is_raw_copy() || !inst.src[0].is_value() || !inst.dst.is_value()) return false;
    const Value& to = program_.value_of(inst.dst);
    const Value& from = program_.value_of(inst.src[0]);
    const auto is_written_whole = [](const Value& value) {
      return value.definition == Definition::Phi || value.definition == Definition::Once;
    };
    return (to.definition == Definition::Phi || from.definition == Definition::Phi) &&
           is_written_whole(to) && is_written_whole(from) && to.size == from.size &&
           to.masked == from.masked && inst.dst.stride == inst.src[0].stride &&
           inst.src[0].offset == 0 && inst.dst.offset == 0;
  }

  /// Makes a node for each side of each phi copy. Returns the copies with those in the deepest
  /// loops first, since they run most often and an earlier merge can rule out a later one.
  std::vector<Copy> find_copies() {
    std::vector<Copy> copies;
    uint32_t loop_depth = 0;
    for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& inst = program_.instructions[i];
      loop_depth += static_cast<int>(inst.kind == Kind::Loop) - (inst.kind == Kind::EndLoop);
      if (!is_phi_copy(inst)) continue;
      copies.push_back({i, loop_depth});
      for (const ValueId value : {inst.dst.value, inst.src[0].value}) {
        if (node_of_[value] != 0) continue;
        node_of_[value] = nodes_.size();
        nodes_.push_back({.value = value, .parent = node_of_[value]});
      }
    }
    std::ranges::stable_sort(copies, std::greater{}, &Copy::loop_depth);
    return copies;
  }

  [[gnu::flatten]] void find_accesses() {
    for (uint32_t block = 0; block < blocks_.size(); ++block) {
      for (uint32_t i = blocks_[block].begin; i < blocks_[block].end; ++i) {
        const Instruction& inst = program_.instructions[i];
        for_each_value_operand(inst, [&](const Operand& operand) {
          if (node_of_[operand.value] == 0) return;
          const bool is_write = &operand == &inst.dst;
          // An SSA value holds itself. A phi holds the other side of the copy: on an incoming edge
          // the operand that was copied in, and at the join the result that is about to be read.
          ValueId content = operand.value;
          if (program_.value_of(operand).definition == Definition::Phi && is_phi_copy(inst))
            content = is_write ? inst.src[0].value : inst.dst.value;
          // A source that the destination may not overlap is needed until the write point.
          const uint32_t at = is_write ? write_point(i) : last_needed_point(program_, i, operand);
          nodes_[node_of_[operand.value]].accesses.push_back({at, block, is_write, content});
        });
      }
    }
  }

  /// Computes a value's liveness by walking back from each access to the writes that reach it.
  void compute_live_range(uint32_t index) {
    Node& node = nodes_[index];
    segments_.clear();
    for (const Access& access : node.accesses)
      extend_backwards(node, access.block, access.point, access.content);
    while (!live_out_worklist_.empty()) {
      const uint32_t block = live_out_worklist_.back();
      live_out_worklist_.pop_back();
      if (std::exchange(last_live_out_[block], index) == index) continue;
      extend_backwards(node, block, write_point(blocks_[block].end - 1), node.value);
    }

    std::ranges::sort(segments_, {}, &Segment::begin);
    for (const Segment& segment : segments_) {
      if (!node.range.empty() && node.range.back().end + 1 >= segment.begin &&
          node.range.back().content == segment.content) {
        node.range.back().end = std::max(node.range.back().end, segment.end);
      } else {
        node.range.push_back(segment);
      }
    }
  }

  /// Adds the segment that ends at `point`. It begins at the value's previous access in the block,
  /// and takes that access's content. The walk can stop even at a read, because each access gets a
  /// call of its own. If there is no previous access, the segment begins at the top of the block
  /// and holds `content`, and the value is live-out of each predecessor.
  void extend_backwards(const Node& node, uint32_t block, uint32_t point, ValueId content) {
    const auto after = std::ranges::upper_bound(node.accesses, point, {}, &Access::point);
    for (auto access = std::make_reverse_iterator(after);
         access != node.accesses.rend() && access->block == block; ++access) {
      if (access->is_write || access->point < point)
        return segments_.push_back({access->point, point, access->content});
    }
    segments_.push_back({read_point(blocks_[block].begin), point, content});
    for (const uint32_t logical : blocks_[block].predecessors)
      live_out_worklist_.push_back(logical);
    if (!program_.values[node.value].masked && blocks_[block].physical_predecessor != Block::kNone)
      live_out_worklist_.push_back(blocks_[block].physical_predecessor);
  }

  /// The union-find's "find", with path halving.
  uint32_t root_of(ValueId value) {
    uint32_t node = node_of_[value];
    while (nodes_[node].parent != node)
      node = nodes_[node].parent = nodes_[nodes_[node].parent].parent;
    return node;
  }

  /// Merges two classes, given by their roots, unless they interfere. Returns whether they are one.
  bool try_merge(uint32_t root, uint32_t other) {
    if (root == other) return true;
    if (nodes_[root].range.size() < nodes_[other].range.size()) std::swap(root, other);
    if (interfere(nodes_[root].range, nodes_[other].range)) return false;
    merge_into(nodes_[root].range, nodes_[other].range);
    nodes_[other].parent = root;
    // The merged value has several writes, which later passes know by Definition::Phi.
    Value& merged = program_.values[nodes_[root].value];
    merged.definition = Definition::Phi;
    merged.alignment = std::max(merged.alignment, program_.values[nodes_[other].value].alignment);
    return true;
  }

  /// The allocator's intervals have no holes, so a phi keeps its registers even where it is dead.
  /// In `t = mul phi, a; phi = add t, b` that is between the two instructions, and t would take
  /// more registers for nothing. This step computes such block-local temporaries in the phi itself.
  void reuse_holes() {
    std::vector<uint32_t> last_read(program_.values.size());
    for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& inst = program_.instructions[i];
      // A payload is the run of registers that a send transmits. A value that is copied into one is
      // better computed there, by coalesce_payloads. Pretending that it lives forever keeps it out
      // of the holes.
      const bool is_sent = program_.value_of(inst.dst).definition == Definition::Payload;
      for (const Operand& source : inst.src) {
        const uint32_t point = is_sent ? ~0U : last_needed_point(program_, i, source);
        last_read[source.value] = std::max(last_read[source.value], point);
      }
    }
    for (const Block& block : blocks_) {
      for (uint32_t i = block.begin; i < block.end; ++i) {
        const Instruction& inst = program_.instructions[i];
        const ValueId result = inst.dst.value;
        if (result != 0 && node_of_[result] == 0 && last_read[result] < read_point(block.end))
          try_hole(inst, {write_point(i), std::max(write_point(i), last_read[result]), result});
      }
    }
  }

  /// Adds the result of `inst`, which is live during `segment`, to the class of one of its sources,
  /// if that is a masked phi of the same layout with a hole that holds all of the segment.
  void try_hole(const Instruction& inst, const Segment& segment) {
    const Value& result = program_.value_of(inst.dst);
    if (result.definition != Definition::Once || !result.masked || inst.kind != Kind::Alu) return;
    for (const Operand& source : inst.src) {
      if (node_of_[source.value] == 0 || source.stride != inst.dst.stride) continue;
      const uint32_t root = root_of(source.value);
      const Value& phi = program_.values[nodes_[root].value];
      // Temporaries come in the order of the code, so only the latest can still be in the way.
      if (nodes_[root].filled_until >= segment.begin) continue;
      const LiveRange& range = nodes_[root].range;
      const auto next = first_ending_at_or_after(range, segment.begin);
      // Alignment needs no test. The class has the largest of its members' alignments, and a phi
      // (from Builder::make) already has the largest that a value of its size gets.
      if (phi.definition == Definition::Phi && phi.masked && phi.size == result.size &&
          next != range.end() && next->begin > segment.end) {
        nodes_[root].filled_until = segment.end;
        node_of_[inst.dst.value] = root;
        return;
      }
    }
  }

  Program& program_;
  std::vector<Block> blocks_;
  /// Entry 0 is a dummy.
  std::vector<Node> nodes_{Node{}};
  /// The node of each value, or 0 if it has none.
  std::vector<uint32_t> node_of_;

  // The working state of compute_live_range, which is kept here to be allocated only once.
  /// For each block, the latest node found to be live-out of it. It serves as the visited set.
  std::vector<uint32_t> last_live_out_;
  std::vector<uint32_t> live_out_worklist_;
  std::vector<Segment> segments_;
};

}  // namespace

void coalesce_phis(Program& program) { PhiCoalescer(program).run(); }

}  // namespace genvk::codegen
