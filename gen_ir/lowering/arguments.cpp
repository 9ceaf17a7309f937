// Argument lowering. A dispatch's arguments (abi/arguments.h) are one block of bytes: the push
// constants, the grid's size and base, the surfaces' sizes and addresses, an OpenCL kernel's
// arguments, and the sets' heap slots. The hardware can "push" dwords into each thread's registers
// before it starts, so that reading them needs no message.
//
// The pass first finds every dword that some LoadArgument may read, and packs those dwords in order
// into Interface::pushed_words. Then it rewrites the reads. A read at a constant offset becomes a
// Pushed register. A read at a run-time offset becomes an indirect move, clamped to its array.
//
//   reads:   the dword at 8, and an array of 3 dwords at 32
//   pushed:  8, 32, 36, 40
//   result:  pushed [0], and pushed_indirect 4 + min(offset - 32, 8)
//
// The invariant is that the whole range of a read is pushed, and so stays contiguous. One struct
// may be read both ways, which is why the layout is fixed from all reads before any is rewritten.
// One read's offset may be another read, so each rewrite takes its operands from the function, and
// never from a copy that could be stale.
//
// If more than Target::max_pushed_words are read, the surfaces' sizes and addresses and an OpenCL
// kernel's arguments are loaded from a buffer instead. Everything else is always pushed.

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "abi/arguments.h"
#include "abi/driver_buffers.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/lowering/driver_buffers.h"
#include "gen_ir/lowering/expand/dwords.h"
#include "gen_ir/lowering/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kArgumentWords = abi::argument::kEnd / 4;

/// The dwords from `first` up to but not including `end`.
struct WordRange {
  uint32_t first;
  uint32_t end;
};

/// The dwords that the SurfaceArguments buffer holds.
constexpr WordRange kBufferedWords{abi::argument::kSurfaceSizes / 4, abi::argument::kSetSlots / 4};

/// The dwords that a LoadArgument may read: its own for a constant offset, and otherwise those of
/// the range in its immediate.
WordRange readable_words(const Function& function, Value read) {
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
  explicit ArgumentLowering(Shader& shader) : shader_(shader) {}

  void run(const Target& target) {
    std::vector<Value> reads;
    std::array<bool, kArgumentWords> is_read{};
    for (Value value : function_) {
      if (function_.op(value) != Op::LoadArgument) continue;
      reads.push_back(value);
      const WordRange range = readable_words(function_, value);
      std::fill(is_read.begin() + range.first, is_read.begin() + range.end, true);
    }
    if (std::ranges::count(is_read, true) > target.max_pushed_words) {
      std::fill(is_read.begin() + kBufferedWords.first, is_read.begin() + kBufferedWords.end,
                false);
      buffer_ = b_.u32(add_surface_arguments(shader_));
    }
    for (uint32_t word = 0; word < kArgumentWords; ++word) {
      pushed_offsets_[word] = static_cast<uint16_t>(4 * pushed_words_.size());
      if (is_read[word]) pushed_words_.push_back(static_cast<uint16_t>(4 * word));
    }
    // Last to first. Rewriting an earlier read first could turn a later read's offset into a
    // constant, and so change the range that the layout was made for.
    for (size_t i = reads.size(); i-- > 0;) rewrite(reads[i]);
  }

 private:
  void rewrite(Value read) {
    const Instruction instruction = function_[read];
    const WordRange range = readable_words(function_, read);
    b_.stand_in_for(read);
    std::array<Value, 4> components;
    for (uint32_t i = 0; i < instruction.components; ++i) {
      const Value offset = b_(Op::IAdd, function_.operand(read, 0), b_.u32(4 * i));
      components[i] = load_through_dwords(b_, instruction.type, offset,
                                          [&](Value at) { return read_dword(at, range); });
    }
    replace_components(function_, read, components);
  }

  /// Builds the read of one aligned dword. A constant offset outside `range` reads as zero.
  Value read_dword(Value offset, WordRange range) {
    const auto fixed = function_.as_constant(offset);
    if (fixed && (*fixed / 4 < range.first || *fixed / 4 >= range.end)) return b_.u32(0);
    if (range.first == range.end) return b_.u32(0);
    if (buffer_ && range.first >= kBufferedWords.first && range.first < kBufferedWords.end) {
      const uint32_t shift =
          abi::surface_arguments_offset(shader_.interface) - abi::argument::kSurfaceSizes;
      return b_.emit({.op = Op::LoadBuffer, .type = Type::B32, .flags = kReadOnly},
                     std::array{buffer_, b_(Op::IAdd, offset, b_.u32(shift))});
    }
    if (fixed) return b_.emit(Op::Pushed, Type::B32, {}, pushed_offsets_[*fixed / 4]);
    // An index out of bounds must not carry the move outside the array's registers.
    const Value relative = b_(Op::ISub, offset, b_.u32(4 * range.first));
    const Value clamped = b_(Op::UMin, relative, b_.u32(4 * (range.end - range.first - 1)));
    const Value pushed = b_(Op::IAdd, clamped, b_.u32(pushed_offsets_[range.first]));
    return b_.emit(Op::PushedIndirect, Type::B32, {pushed});
  }

  Shader& shader_;
  Function& function_ = shader_.function;
  std::vector<uint16_t>& pushed_words_ = shader_.interface.pushed_words;
  Builder b_{function_};
  /// The binding table index of the buffer that holds the arguments that are not pushed, or null.
  Value buffer_;
  /// For each pushed dword of the arguments, its byte offset in the pushed registers.
  std::array<uint16_t, kArgumentWords> pushed_offsets_{};
};

}  // namespace

void lower_arguments(Shader& shader, const Target& target) { ArgumentLowering(shader).run(target); }

}  // namespace genvk::ir
