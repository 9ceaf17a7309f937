// Argument lowering. Every dword of the arguments that the shader may read is pushed into the
// thread's registers, in the order of the offsets. A read at a fixed offset becomes that register,
// and one at a run-time offset an indirect move within its array, which is pushed whole.
//
// If they do not all fit, the surfaces' sizes and addresses are loaded from a buffer instead. What
// remains is always pushed: the push constants, the grid and the sets' places in the heap.
//
// One struct may be read both ways. So the layout is settled from all the reads before any is
// rewritten, and each rewrite asks the function, never a copy, for its operands: the offset of one
// read may be another read that has just been replaced.

#include <algorithm>

#include "gen_ir/lowering/driver_buffers.h"
#include "gen_ir/lowering/dwords.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kArgumentWords = argument::kEnd / 4;

/// The dwords from `first` up to but not including `end`.
struct WordRange {
  uint32_t first;
  uint32_t end;
};

constexpr WordRange kSurfaceWords{argument::kSurfaceSizes / 4, argument::kSetSlots / 4};

WordRange reach_of(const Function& function, Value read) {
  const Instruction& instruction = function[read];
  uint64_t first = instruction.immediate >> 32;
  uint64_t size = instruction.immediate & 0xffffffff;
  if (const auto offset = function.as_constant(function.operand(read, 0))) {
    first = *offset;
    size = size_in_bytes(instruction.type) * instruction.components;
  }
  const auto word = [](uint64_t byte) {
    return static_cast<uint32_t>(std::min<uint64_t>(byte / 4, kArgumentWords));
  };
  return {word(first), word(first + size + 3)};
}

class ArgumentLowering {
 public:
  explicit ArgumentLowering(Shader& shader)
      : shader_(shader),
        function_(shader.function),
        words_(shader.interface.pushed_words),
        builder_(function_) {}

  void run(const Target& target) {
    std::vector<Value> reads;
    std::array<bool, kArgumentWords> is_read{};
    for (Value value : function_) {
      if (function_.op(value) != Op::LoadArgument) continue;
      reads.push_back(value);
      const WordRange reach = reach_of(function_, value);
      std::fill(is_read.begin() + reach.first, is_read.begin() + reach.end, true);
    }
    if (std::ranges::count(is_read, true) > target.max_pushed_words) {
      std::fill(is_read.begin() + kSurfaceWords.first, is_read.begin() + kSurfaceWords.end, false);
      buffer_ = builder_.u32(add_surface_arguments(shader_));
    }
    for (uint32_t word = 0; word < kArgumentWords; ++word) {
      pushed_offsets_[word] = static_cast<uint16_t>(4 * words_.size());
      if (is_read[word]) words_.push_back(static_cast<uint16_t>(4 * word));
    }
    // Backwards, so that each read still has the offset that the layout was made for.
    for (size_t i = reads.size(); i-- > 0;) rewrite(reads[i]);
  }

 private:
  void rewrite(Value read) {
    const Instruction instruction = function_[read];
    const WordRange reach = reach_of(function_, read);
    builder_.stand_in_for(read);
    std::array<Value, 4> components;
    for (uint32_t i = 0; i < instruction.components; ++i) {
      const Value offset = builder_(Op::IAdd, function_.operand(read, 0), builder_.u32(4 * i));
      components[i] = load_through_dwords(builder_, instruction.type, offset,
                                          [&](Value at) { return read_dword(at, reach); });
    }
    replace_components(function_, read, components);
  }

  Value read_dword(Value offset, WordRange reach) {
    Builder& b = builder_;
    const auto fixed = function_.as_constant(offset);
    if (fixed && (*fixed / 4 < reach.first || *fixed / 4 >= reach.end)) return b.u32(0);
    if (reach.first == reach.end) return b.u32(0);
    if (buffer_ && reach.first >= kSurfaceWords.first && reach.first < kSurfaceWords.end) {
      const uint32_t shift = surface_arguments_offset(shader_.interface) - argument::kSurfaceSizes;
      return b.emit({.op = Op::LoadBuffer, .type = Type::B32, .flags = kReadOnly},
                    std::array{buffer_, b(Op::IAdd, offset, b.u32(shift))});
    }
    if (fixed) return b.emit(Op::Pushed, Type::B32, {}, pushed_offsets_[*fixed / 4]);
    // An index out of bounds must not carry the move outside the array's registers.
    const Value relative = b(Op::ISub, offset, b.u32(4 * reach.first));
    const Value clamped = b(Op::UMin, relative, b.u32(4 * (reach.end - reach.first - 1)));
    const Value pushed = b(Op::IAdd, clamped, b.u32(pushed_offsets_[reach.first]));
    return b.emit(Op::PushedIndirect, Type::B32, {pushed});
  }

  Shader& shader_;
  Function& function_;
  std::vector<uint16_t>& words_;
  Builder builder_;
  /// The binding table entry of the arguments that are not pushed, if any.
  Value buffer_;
  std::array<uint16_t, kArgumentWords> pushed_offsets_{};
};

}  // namespace

void lower_arguments(Shader& shader, const Target& target) { ArgumentLowering(shader).run(target); }

}  // namespace genvk::ir
