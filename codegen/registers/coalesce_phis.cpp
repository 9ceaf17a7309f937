// Two values may become one if, wherever both are live, they hold the same thing (Boissinot and
// others, "Revisiting Out-of-SSA Translation"). Masked values are live along logical edges only,
// since each lane has bytes of its own. Scalars are live along physical edges too.
#include <numeric>
#include <utility>

#include "codegen/machine/cfg.h"
#include "codegen/passes.h"
#include "codegen/registers/intervals.h"

namespace genvk::codegen {

namespace {

/// From one point to another, inclusive, a value holds what `content` was defined to be.
struct Segment {
  uint32_t begin;
  uint32_t end;
  ValueId content;
};

/// Sorted and disjoint.
using Life = std::vector<Segment>;

struct Access {
  uint32_t point;
  uint32_t block;
  bool writes;
  ValueId content;
};

Life::const_iterator first_reaching(const Life& life, uint32_t point) {
  return std::ranges::lower_bound(life, point, {}, &Segment::end);
}

bool conflict(const Life& large, const Life& small) {
  return std::ranges::any_of(small, [&](const Segment& segment) {
    for (auto other = first_reaching(large, segment.begin);
         other != large.end() && other->begin <= segment.end; ++other) {
      if (other->content != segment.content) return true;
    }
    return false;
  });
}

void absorb(Life& large, const Life& small) {
  for (Segment segment : small) {
    const auto first = first_reaching(large, segment.begin);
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
  explicit PhiCoalescer(Program& program) : program_(program), slot_(program.values.size()) {}

  void run() {
    find_copies();
    if (copies_.empty()) return;
    blocks_ = find_blocks(program_);
    live_out_.resize(blocks_.size());
    find_accesses();
    leader_.resize(members_.size());
    std::iota(leader_.begin(), leader_.end(), 0);
    lives_.resize(members_.size());
    for (uint32_t slot = 1; slot < members_.size(); ++slot) find_life(slot);

    std::vector<bool> removed(program_.instructions.size());
    for (const Copy& copy : copies_) {
      const Instruction& inst = program_.instructions[copy.instruction];
      removed[copy.instruction] = join(slot_[inst.dst.value], slot_[inst.src[0].value]);
    }
    fill_holes();
    for (Instruction& inst : program_.instructions) {
      for_each_value_operand(inst, [&](Operand& operand) {
        if (const uint32_t slot = slot_[operand.value]) operand.value = members_[find(slot)];
      });
    }
    program_.erase(removed);
  }

 private:
  struct Copy {
    uint32_t instruction;
    uint32_t loop_depth;
  };

  bool joins_equals(const Instruction& inst) const {
    if (!inst.is_raw_copy() || !inst.src[0].is_value() || !inst.dst.is_value()) return false;
    const Value& to = program_.value_of(inst.dst);
    const Value& from = program_.value_of(inst.src[0]);
    const auto whole = [](const Value& value) {
      return value.definition == Definition::Phi || value.definition == Definition::Once;
    };
    return (to.definition == Definition::Phi || from.definition == Definition::Phi) && whole(to) &&
           whole(from) && to.size == from.size && to.masked == from.masked &&
           inst.dst.stride == inst.src[0].stride && inst.src[0].offset == 0 && inst.dst.offset == 0;
  }

  /// The copies that run most often get the first chance.
  void find_copies() {
    uint32_t loop_depth = 0;
    for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& inst = program_.instructions[i];
      loop_depth += static_cast<int>(inst.kind == Kind::Loop) - (inst.kind == Kind::EndLoop);
      if (!joins_equals(inst)) continue;
      copies_.push_back({i, loop_depth});
      for (const ValueId value : {inst.dst.value, inst.src[0].value}) {
        if (slot_[value] != 0) continue;
        slot_[value] = members_.size();
        members_.push_back(value);
      }
    }
    std::ranges::stable_sort(copies_, std::greater{}, &Copy::loop_depth);
  }

  void find_accesses() {
    accesses_.resize(members_.size());
    for (uint32_t block = 0; block < blocks_.size(); ++block) {
      for (uint32_t i = blocks_[block].begin; i < blocks_[block].end; ++i) {
        const Instruction& inst = program_.instructions[i];
        for_each_value_operand(inst, [&](const Operand& operand) {
          if (slot_[operand.value] == 0) return;
          const bool writes = &operand == &inst.dst;
          // A phi's storage holds what was copied in, and at the join what is about to be read.
          ValueId content = operand.value;
          if (program_.value_of(operand).definition == Definition::Phi && joins_equals(inst)) {
            content = writes ? inst.src[0].value : inst.dst.value;
          }
          const uint32_t point = writes ? write_point(i) : last_needed_point(program_, i, operand);
          accesses_[slot_[operand.value]].push_back({point, block, writes, content});
        });
      }
    }
  }

  /// Walks back from each read to the writes that reach it.
  void find_life(uint32_t slot) {
    const std::vector<Access>& accesses = accesses_[slot];
    const bool physical = !program_.values[members_[slot]].masked;
    segments_.clear();
    const auto reach = [&](uint32_t block, uint32_t point, ValueId content) {
      const auto after = std::ranges::upper_bound(accesses, point, {}, &Access::point);
      for (auto access = std::make_reverse_iterator(after);
           access != accesses.rend() && access->block == block; ++access) {
        if (access->writes) return segments_.push_back({access->point, point, access->content});
        // An earlier read has covered the rest.
        if (access->point < point)
          return segments_.push_back({access->point, point, access->content});
      }
      segments_.push_back({read_point(blocks_[block].begin), point, content});
      pending_.insert(pending_.end(), blocks_[block].predecessors.begin(),
                      blocks_[block].predecessors.end());
      if (physical && blocks_[block].physical_predecessor != Block::kNone) {
        pending_.push_back(blocks_[block].physical_predecessor);
      }
    };
    for (const Access& access : accesses) reach(access.block, access.point, access.content);
    while (!pending_.empty()) {
      const uint32_t block = pending_.back();
      pending_.pop_back();
      if (std::exchange(live_out_[block], slot) == slot) continue;
      reach(block, write_point(blocks_[block].end - 1), members_[slot]);
    }

    std::ranges::sort(segments_, {}, &Segment::begin);
    Life& life = lives_[slot];
    for (const Segment& segment : segments_) {
      if (!life.empty() && life.back().end + 1 >= segment.begin &&
          life.back().content == segment.content) {
        life.back().end = std::max(life.back().end, segment.end);
      } else {
        life.push_back(segment);
      }
    }
  }

  uint32_t find(uint32_t slot) {
    while (leader_[slot] != slot) slot = leader_[slot] = leader_[leader_[slot]];
    return slot;
  }

  bool join(uint32_t a, uint32_t b) {
    a = find(a);
    b = find(b);
    if (a == b) return true;
    if (lives_[a].size() < lives_[b].size()) std::swap(a, b);
    if (conflict(lives_[a], lives_[b])) return false;
    absorb(lives_[a], lives_[b]);
    leader_[b] = a;
    Value& joined = program_.values[members_[a]];
    joined.definition = Definition::Phi;
    joined.alignment = std::max(joined.alignment, program_.values[members_[b]].alignment);
    return true;
  }

  /// A phi holds its register from its first point to its last, also while an accumulator passes
  /// through temporaries on the way to its next value. So those are computed in that register.
  void fill_holes() {
    std::vector<uint32_t> last_read(program_.values.size());
    for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& inst = program_.instructions[i];
      // A part of a payload is better computed there.
      const bool sent = program_.value_of(inst.dst).definition == Definition::Payload;
      for (const Operand& source : inst.src) {
        const uint32_t point = sent ? ~0U : last_needed_point(program_, i, source);
        last_read[source.value] = std::max(last_read[source.value], point);
      }
    }
    for (const Block& block : blocks_) {
      for (uint32_t i = block.begin; i < block.end; ++i) {
        const ValueId result = program_.instructions[i].dst.value;
        if (result != 0 && slot_[result] == 0 && last_read[result] < read_point(block.end)) {
          fill_hole(program_.instructions[i],
                    {write_point(i), std::max(write_point(i), last_read[result]), result});
        }
      }
    }
  }

  void fill_hole(const Instruction& inst, const Segment& segment) {
    const Value& result = program_.value_of(inst.dst);
    if (result.definition != Definition::Once || !result.masked || inst.kind != Kind::Alu) return;
    for (const Operand& source : inst.src) {
      if (slot_[source.value] == 0 || source.stride != inst.dst.stride) continue;
      const uint32_t slot = find(slot_[source.value]);
      const Value& phi = program_.values[members_[slot]];
      Life& life = lives_[slot];
      const auto next = first_reaching(life, segment.begin);
      if (phi.definition == Definition::Phi && phi.masked && phi.size == result.size &&
          next != life.end() && next->begin > segment.end) {
        life.insert(next, segment);
        slot_[inst.dst.value] = slot;
        return;
      }
    }
  }

  Program& program_;
  std::vector<Block> blocks_;
  std::vector<Copy> copies_;
  /// By value: its number among those that a copy connects, or 0.
  std::vector<uint32_t> slot_;
  // By slot.
  std::vector<ValueId> members_{0};
  std::vector<std::vector<Access>> accesses_;
  std::vector<Life> lives_;
  std::vector<uint32_t> leader_;
  /// By block: the last slot found to be live at its end.
  std::vector<uint32_t> live_out_;
  std::vector<uint32_t> pending_;
  std::vector<Segment> segments_;
};

}  // namespace

void coalesce_phis(Program& program) { PhiCoalescer(program).run(); }

}  // namespace genvk::codegen
