// Gen7's `if`, `else`, `break` and `while` hold their distances in 16 bits, which reach 256 KiB.
// An `if` or a loop that is longer than that is *far*, and its lanes are tracked in software.
//
// A register holds a word for each lane, its *state*: 0 if the lane runs, or else the number of the
// `else`, `endif` or loop exit at which it waits. The code inside far constructs is cut into
// *sections* that are in reach. Each is a hardware loop of one iteration, which the waiting lanes
// leave at once:
//
//     if (c) {            state = 2 where !c
//       A                 loop { break if state != 0; A; break }
//       B                 loop { break if state != 0; B; break }
//     }                   state = 0 where state >= 2
//
// A `break` from a far loop sets the state and leaves its section. A far loop repeats by a `jmpi`
// that is taken while any lane runs. Constructs that are in reach stay as they are.
//
// The invariant is that between sections the hardware has every lane enabled. So all structured
// branches nest and point as the manual demands (IVB volume 4 part 3, 6.14, 6.32 and 6.62), and no
// lane waits in hardware while a `jmpi` moves the thread. Chains of relay branches would need no
// register, but the manual does not say what a branch does whose target is not its own end.
//
// Blocks run in the same order and on the same lanes as before, so the register assignment holds.
#include "codegen/far_branches.h"

#include <numeric>
#include <optional>

#include "codegen/jumps.h"
#include "gen_ir/shader.h"
#include "hardware/isa/rules.h"

namespace genvk::codegen {

namespace {

/// No instruction on states covers more lanes, so SIMD32 takes two.
constexpr unsigned kMostLanes = 16;
constexpr unsigned kMostStateUpdates = 2;
/// More than the instructions that open and close a section.
constexpr unsigned kSectionOverhead = 8;

constexpr uint16_t kRunning = 0;
/// Deeper constructs have higher numbers, and their lanes have all resumed when an outer one ends.
constexpr uint16_t waits_for_else(size_t depth) { return 2 * depth; }
constexpr uint16_t waits_for_end(size_t depth) { return 2 * depth + 1; }
constexpr size_t kDeepest = UINT16_MAX / 2;

struct Predicate {
  hw::Predicate kind = hw::Predicate::None;
  bool invert = false;
  uint8_t flag = 0;
};
constexpr Predicate kWhereF0{hw::Predicate::Normal};

Predicate predicate_of(const hw::Instruction& branch, bool opposite = false) {
  return {branch.predicate, branch.invert_predicate != opposite, branch.flag};
}

class Splitter {
 public:
  Splitter(const MachineCode& code, const Program& program, uint32_t reach_bytes)
      : input_(code),
        program_(program),
        capacity_(reach_bytes / hw::kInstructionBytes - kSectionOverhead),
        states_(program.value_of(program.instructions.back().src[1]).address) {}

  MachineCode run() {
    measure();
    set_state(kRunning, {});
    for (origin_ = 0; origin_ < program_.instructions.size(); ++origin_) {
      const Instruction& inst = program_.instructions[origin_];
      if (inst.is_marker() && inst.kind != Kind::Break && size_[origin_] > capacity_) {
        lower_far_marker(inst.kind);
      } else {
        copy_whole();
      }
    }
    return std::move(output_);
  }

 private:
  struct FarConstruct {
    /// The depth of the innermost far loop, which may be this construct, or 0.
    size_t loop_depth = 0;
    /// The index of its first instruction in the output.
    size_t head = 0;
  };

  /// Fills `first_` and `size_`.
  void measure() {
    const size_t count = program_.instructions.size();
    first_.resize(count + 1);
    for (const uint32_t origin : input_.origins) ++first_[origin + 1];
    std::partial_sum(first_.begin(), first_.end(), first_.begin());

    struct Open {
      size_t begin, middle;
      uint32_t size_before;
    };
    std::vector<Open> open;
    size_.resize(count);
    uint32_t total = 0;
    for (size_t i = 0; i < count; ++i) {
      const Kind kind = program_.instructions[i].kind;
      if (kind == Kind::If || kind == Kind::Loop) open.push_back({i, i, total});
      if (kind == Kind::Else) open.back().middle = i;
      size_[i] = first_[i + 1] - first_[i] + (kind == Kind::Break ? kMostStateUpdates : 0);
      total += size_[i];
      if (kind != Kind::EndIf && kind != Kind::EndLoop) continue;
      size_[i] = size_[open.back().begin] = size_[open.back().middle] =
          total - open.back().size_before;
      open.pop_back();
    }
  }

  /// What the current instruction of the program was emitted as. A marker's branch comes last.
  std::span<const hw::Instruction> emitted() const {
    return std::span(input_.instructions)
        .subspan(first_[origin_], first_[origin_ + 1] - first_[origin_]);
  }

  /// Copies one instruction of the program, or a whole construct that is in reach.
  void copy_whole() {
    make_room(size_[origin_]);
    for (unsigned ifs = 0, loops = 0;; ++origin_) {
      const Kind kind = program_.instructions[origin_].kind;
      for (const hw::Instruction& inst : emitted()) {
        if (inst.opcode == Opcode::Break && loops == 0) {
          set_state(waits_for_end(far_.back().loop_depth), predicate_of(inst));
        }
        add(inst);
      }
      if (kind == Kind::Loop) jumps_.begin_loop();
      ifs += (kind == Kind::If) - (kind == Kind::EndIf);
      loops += (kind == Kind::Loop) - (kind == Kind::EndLoop);
      if (ifs + loops == 0) return;
    }
  }

  void lower_far_marker(Kind kind) {
    std::optional<hw::Instruction> branch;
    for (const hw::Instruction& inst : emitted()) {
      if (inst.has(hw::kJip)) {
        branch = inst;
      } else {
        add(inst);
      }
    }
    const size_t depth = far_.size();
    switch (kind) {
      case Kind::If:
        suspend(waits_for_else(depth + 1), predicate_of(branch.value(), /*opposite=*/true));
        return enter(depth == 0 ? 0 : far_.back().loop_depth);
      case Kind::Else:
        // An empty arm has no `else`.
        if (!branch) return;
        suspend(waits_for_end(depth), {});
        return resume(hw::Condition::Equal, waits_for_else(depth));
      case Kind::Loop: return enter(depth + 1);
      case Kind::EndLoop:
        if (branch.value().predicate != hw::Predicate::None) {
          suspend(waits_for_end(depth), predicate_of(*branch, /*opposite=*/true));
        }
        repeat_while_any_lane_runs();
        [[fallthrough]];
      default: resume(hw::Condition::GreaterEqual, waits_for_else(depth)); far_.pop_back();
    }
  }

  void enter(size_t loop_depth) {
    if (far_.size() == kDeepest) throw ir::CompileError("branches and loops nest too deeply");
    close_section();
    far_.push_back({loop_depth, output_.instructions.size()});
  }

  /// Makes the running lanes for which `where` holds wait.
  void suspend(uint16_t state, Predicate where) {
    make_room(kMostStateUpdates);
    set_state(state, where);
  }

  /// Lets the lanes run whose state compares so with `state`.
  void resume(hw::Condition condition, uint16_t state) {
    close_section();
    compare_states(condition, state);
    set_state(kRunning, kWhereF0);
  }

  /// The jump back has no predicate, so that `assemble` can give it any distance.
  void repeat_while_any_lane_runs() {
    close_section();
    // The comparison leaves the bits of lanes that were not dispatched alone.
    move_dword(f0(hw::stride(1)), hw::immediate(Type::UD, 0));
    compare_states(hw::Condition::Equal, kRunning);
    constexpr int32_t kStep = hw::kInstructionBytes;
    add({.opcode = Opcode::Jmpi,
         .no_mask = true,
         .predicate = program_.simd_width == 32 ? hw::Predicate::Any32H : hw::Predicate::Any16H,
         .invert_predicate = true,
         .jip = 2 * kStep});
    const auto back = static_cast<int32_t>(output_.instructions.size() - far_.back().head);
    add({.opcode = Opcode::Jmpi, .no_mask = true, .jip = -back * kStep});
  }

  /// Inside a far construct, sees that a section is open which can take `size` more instructions.
  void make_room(uint32_t size) {
    if (far_.empty()) return;
    if (!section_) return open_section();
    if (output_.instructions.size() - *section_ + size <= capacity_) return;
    // Flags are dead at markers, but this cut may lie in the middle of a block.
    const unsigned saved = states_ + 2 * program_.simd_width;
    close_section();
    move_dword(at(saved, Type::UD, hw::stride(1)), f0(hw::kScalar));
    open_section();
    move_dword(f0(hw::stride(1)), at(saved, Type::UD, hw::kScalar));
  }

  void open_section() {
    jumps_.begin_loop();
    compare_states(hw::Condition::NotEqual, kRunning);
    add_branch(Opcode::Break, hw::Predicate::Normal);
    section_ = output_.instructions.size();
  }

  void close_section() {
    if (!section_) return;
    add_branch(Opcode::Break, hw::Predicate::None);
    add_branch(Opcode::While, hw::Predicate::None);
    section_.reset();
  }

  static hw::Operand f0(hw::Region region) {
    return hw::arf(hw::Arf::Flag, 0, 0, Type::UD, region);
  }
  static hw::Operand at(unsigned address, Type type, hw::Region region) {
    return hw::grf(address / kRegisterBytes, address % kRegisterBytes, type, region);
  }
  uint8_t lanes_at_once() const { return std::min(program_.simd_width, kMostLanes); }

  void set_state(uint16_t state, Predicate where) {
    for (uint32_t lane = 0; lane < program_.simd_width; lane += kMostLanes) {
      add({.opcode = Opcode::Mov,
           .exec_size = lanes_at_once(),
           .channel_offset = static_cast<uint8_t>(lane),
           .predicate = where.kind,
           .invert_predicate = where.invert,
           .flag = where.flag,
           .dst = at(states_ + 2 * lane, Type::UW, hw::stride(1)),
           .src = {hw::immediate(Type::UW, state)}});
    }
  }

  /// Sets f0. The type of the destination and the thread switch are those that Gen7 needs.
  void compare_states(hw::Condition condition, uint16_t state) {
    const hw::Region words = hw::source_region(Type::UW, 1, lanes_at_once());
    for (uint32_t lane = 0; lane < program_.simd_width; lane += kMostLanes) {
      add({.opcode = Opcode::Cmp,
           .exec_size = lanes_at_once(),
           .channel_offset = static_cast<uint8_t>(lane),
           .condition = condition,
           .thread_control = hw::ThreadControl::Switch,
           .dst = hw::null_destination(Type::D),
           .src = {at(states_ + 2 * lane, Type::UW, words), hw::immediate(Type::UW, state)}});
    }
  }

  void move_dword(const hw::Operand& to, const hw::Operand& from) {
    add({.opcode = Opcode::Mov, .no_mask = true, .dst = to, .src = {from}});
  }

  void add_branch(Opcode opcode, hw::Predicate predicate) {
    add({.opcode = opcode,
         .exec_size = static_cast<uint8_t>(program_.simd_width),
         .predicate = predicate});
  }

  void add(const hw::Instruction& inst) {
    output_.instructions.push_back(inst);
    output_.origins.push_back(origin_);
    if (inst.has(hw::kJip) && inst.opcode != Opcode::Jmpi) jumps_.link_newest();
  }

  const MachineCode& input_;
  const Program& program_;
  /// The most instructions that a section holds, counted at their full size.
  uint32_t capacity_;
  /// The address of the lanes' states. A dword for saving f0 follows them.
  unsigned states_;
  /// For each instruction of the program, the index of the first that it was emitted as.
  std::vector<uint32_t> first_;
  /// For each instruction of the program, at most how many it becomes. The markers that begin,
  /// divide and end a construct have the size of the whole construct.
  std::vector<uint32_t> size_;

  uint32_t origin_ = 0;
  std::vector<FarConstruct> far_;
  /// Where the contents of the open section begin.
  std::optional<size_t> section_;
  MachineCode output_;
  JumpLinker jumps_{output_.instructions};
};

}  // namespace

/// A value that arrives with the thread and is read by its last instruction is never moved or
/// spilled. This one lies just below the thread's header.
void reserve_lane_states(Program& program) {
  const uint16_t bytes = registers_for(2 * program.simd_width + 4) * kRegisterBytes;
  const ValueId states = program.add(
      {.size = bytes,
       .alignment = kRegisterBytes,
       .definition = Definition::Arrives,
       .address = static_cast<uint16_t>(program.values[program.header].address - bytes)});
  program.instructions.back().src[1] = region(states, Type::UD, 4).with_extent(bytes);
}

MachineCode split_far_constructs(const MachineCode& code, const Program& program,
                                 uint32_t reach_bytes) {
  return Splitter(code, program, reach_bytes).run();
}

}  // namespace genvk::codegen
