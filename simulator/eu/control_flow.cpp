// Branches move channels, not the thread: a channel that goes elsewhere is parked at its target
// until the thread gets there. The thread itself jumps only when it would have no channel left,
// or to repeat a loop.
#include "simulator/eu/control_flow.h"

#include "simulator/eu/fault.h"

namespace genvk::sim::eu {
namespace {

using hw::Opcode;

class Branch {
 public:
  Branch(const Kernel& kernel, Thread& thread, const Block& block)
      : kernel_(kernel),
        thread_(thread),
        block_(block),
        op_(block.operations.back()),
        next_(thread.block + 1) {}

  /// The block that the thread runs next.
  uint32_t take() {
    switch (op_.inst.opcode) {
      case Opcode::If: return park_and_go_on(~chosen(), after_then());
      case Opcode::Else: return park_and_go_on(~0U, block_.uip);
      case Opcode::Endif:
      case Opcode::Join: return thread_.active != 0 ? next_ : block_.jip;
      case Opcode::While: return repeat(block_.jip, next_);
      // Its UIP names the `while`, but the channels must stay out of that.
      case Opcode::Break: return park_and_go_on(chosen(), block_.uip + 1);
      case Opcode::Cont:
      case Opcode::Halt: return park_and_go_on(chosen(), block_.uip);
      case Opcode::Goto: return go_to();
      case Opcode::Jmpi: return op_.mask.enabled(thread_) != 0 ? block_.jip : next_;
      case Opcode::Call: return call();
      case Opcode::Ret: return leave_call();
      case Opcode::Wait: return wait();
      default: return op_.inst.send.end_of_thread ? end_thread() : next_;
    }
  }

 private:
  /// The active channels whose predicate holds. A scalar NoMask branch speaks for them all.
  uint32_t chosen() const {
    const uint32_t enabled = op_.mask.enabled(thread_);
    if (op_.lanes == 1 && op_.inst.no_mask) return enabled != 0 ? thread_.active : 0;
    return enabled << op_.mask.channel & thread_.active;
  }

  void park(uint32_t channels, uint32_t block) {
    thread_.parked[block] |= channels & thread_.active;
    thread_.active &= ~channels;
  }

  uint32_t park_and_go_on(uint32_t channels, uint32_t block) {
    park(channels, block);
    return (thread_.active | thread_.parked[next_]) != 0 ? next_ : block_.jip;
  }

  uint32_t after_then() const {
    if (op_.inst.branch_control) fail("`if` with branch control is not supported");
    return block_.jip;
  }

  uint32_t repeat(uint32_t start, uint32_t otherwise) {
    const uint32_t staying = chosen();
    if (staying == 0) return otherwise;
    park(~staying, next_);
    return start;
  }

  /// Forward, it is the channels whose predicate fails that leave. Branch control marks a loop.
  uint32_t go_to() {
    if (!op_.inst.branch_control) return park_and_go_on(~chosen(), block_.uip);
    return repeat(block_.uip, thread_.active != 0 ? next_ : block_.jip);
  }

  uint32_t call() {
    const uint32_t calling = op_.inst.no_mask ? thread_.active : chosen();
    if (op_.mask.enabled(thread_) == 0) return next_;
    const unsigned link = op_.inst.dst.byte_address();
    thread_.set_dword(link, op_.offset + op_.size);
    thread_.set_dword(link + 4, thread_.call_mask);
    thread_.call_mask = calling;
    park(~calling, next_);
    return block_.jip;
  }

  uint32_t leave_call() {
    const unsigned link = op_.inst.src[0].byte_address();
    const uint32_t caller = kernel_.block_at(thread_.dword(link));
    const bool predicated = op_.inst.predicate != hw::Predicate::None;
    const uint32_t returning = predicated ? chosen() : thread_.active;
    park(returning, caller);
    thread_.call_mask &= ~returning;
    if (predicated && thread_.call_mask != 0) return next_;
    thread_.call_mask = thread_.dword(link + 4);
    return caller;
  }

  uint32_t wait() {
    const unsigned counter = file::kNotification + op_.inst.src[0].subreg;
    const uint32_t notifications = thread_.dword(counter);
    if (notifications == 0) {
      thread_.status = ThreadStatus::Waiting;
      --thread_.instructions;
      return thread_.block;
    }
    thread_.set_dword(counter, notifications - 1);
    return next_;
  }

  uint32_t end_thread() {
    if (thread_.active != thread_.dword(file::kDispatchMask)) {
      for (size_t block = 0; block < thread_.parked.size(); ++block) {
        if (thread_.parked[block] == 0) continue;
        fail("the thread ends while channels {:#x} still wait to resume at {:#x}",
             thread_.parked[block], kernel_.blocks()[block].operations[0].offset);
      }
    }
    thread_.status = ThreadStatus::Ended;
    return thread_.block;
  }

  const Kernel& kernel_;
  Thread& thread_;
  const Block& block_;
  const Operation& op_;
  uint32_t next_;
};

}  // namespace

void run_thread(const Kernel& kernel, Thread& thread, uint64_t slice) {
  const Block* const blocks = kernel.blocks().data();
  const uint64_t stop = thread.instructions + slice;
  const Step* step = nullptr;
  thread.status = ThreadStatus::Running;
  _mm_setcsr(thread.float_mode);
  try {
    do {
      const Block& block = blocks[thread.block];
      thread.active |= thread.parked[thread.block];
      thread.parked[thread.block] = 0;
      thread.instructions += block.operations.size();
      thread.sends += block.sends;
      const Step* const end = block.steps.data() + block.steps.size();
      for (step = block.steps.data(); step != end; ++step) step->run(thread, *step);
      step = nullptr;
      thread.block = Branch(kernel, thread, block).take();
    } while (thread.status == ThreadStatus::Running && thread.instructions < stop);
  } catch (const Fault& fault) {
    const Operation& op = step ? *step->operation : blocks[thread.block].operations.back();
    fail("{}: {}", describe(op), fault.what());
  }
}

}  // namespace genvk::sim::eu
