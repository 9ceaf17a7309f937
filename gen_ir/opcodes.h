#pragma once

#include <cstdint>

namespace genvk::ir {

/// A value is only a size. The opcode says whether it is read as signed, unsigned or float.
enum class Type : uint8_t { Void, Bool, B8, B16, B32, B64 };

/// The bytes that a value takes in memory. A Bool is stored as a dword.
constexpr uint32_t size_in_bytes(Type type) {
  switch (type) {
    case Type::Void: return 0;
    case Type::B8: return 1;
    case Type::B16: return 2;
    case Type::B64: return 8;
    default: return 4;
  }
}

constexpr uint32_t size_in_bits(Type type) {
  return type == Type::Bool ? 1 : 8 * size_in_bytes(type);
}

constexpr uint64_t all_ones(Type type) {
  return type == Type::B64 ? ~uint64_t{0} : (uint64_t{1} << size_in_bits(type)) - 1;
}

constexpr uint64_t sign_bit(Type type) { return all_ones(type) - (all_ones(type) >> 1); }

constexpr int64_t sign_extend(Type type, uint64_t bits) {
  return static_cast<int64_t>((bits ^ sign_bit(type)) - sign_bit(type));
}

/// In the comments, (a, b) are operands and [x] is the instruction's immediate.
/// A "lowered" operation never reaches instruction selection.
// clang-format off
enum class Op : uint8_t {
  // Shared by the whole function, and in no block.
  Constant,  // [bits, zero-extended]; a true Bool is 1.
  Undef,

  // Structure. Markers nest as brackets do. Every If has an Else, and both arms reach the EndIf.
  If,       // (condition)
  Else,     //
  EndIf,    // The phis after it take (then, else).
  Loop,     // [UnrollHint]. The phis after it take (entry, back edge).
  BreakIf,  // (condition) leaves the innermost loop. It is the only way out.
  EndLoop,  // Jumps back. The phis after it take one operand for each BreakIf, in order.
  Phi,

  // Integers wrap. Division by zero gives some value.
  IAdd, ISub, IMul, INeg, IAbs, SMin, SMax, UMin, UMax,
  UMulHigh, SMulHigh, UDiv, SDiv, URem, SRem,  // Selected for B32 alone, like the next four lines.
  BitCount, BitReverse,
  FindLsb, UFindMsb, SFindMsb,  // The bit's number, or -1.
  UBitExtract, SBitExtract,     // (value, offset, count); offset and count are taken modulo 32.

  // On Bool too.
  And, Or, Xor, Not,
  // (value, B32 count). The count is taken modulo 64 for B64, and modulo 32 otherwise.
  Shl, UShr, SShr,

  FAdd, FMul, FNeg, FAbs, FSaturate,
  FMin, FMax,  // Of a NaN and a number, the number.
  FFma,        // (a, b, c) is a * b + c, rounded once.
  FFloor, FTrunc, FRoundEven, FFract,
  // As precise as the hardware's math unit. Selected for B32 alone, like the line above.
  FRcp, FSqrt, FRsqrt, FExp2, FLog2, FSin, FCos,
  FSub, FDiv, FCeil,  // Lowered.

  // Comparisons give Bool. With a NaN, FNe is true and the others are false.
  IEq, INe, SLt, SGe, ULt, UGe, FEq, FNe, FLt, FGe,
  Select,  // (condition, if true, if false)

  // Conversions to the instruction's type, never from or to Bool. Selection takes a B8 only to and
  // from a float of B32, and a 16-bit float only to and from B32: the rest is lowered to two steps.
  ZeroExtend, SignExtend, Truncate, SToF, UToF, FToS, FToU,
  FToF,    // Rounds to nearest even.
  Pack,    // (parts...) joins equal parts into one value, the lowest first.
  Unpack,  // (value)[n] is the value's nth part of the instruction's type.

  Extract,  // (vector)[n]. Only loads make vectors, and only Extract reads them.

  // Loads and stores move one value, or two to four of B32. B64 is lowered to pairs of B32.
  // An address is a B32 byte offset, aligned to the element. A store's values come last.
  // An atomic has [AtomicOp], then no, one or (comparator, value) operands, and gives the old value.
  Descriptor,     // (array index)[set << 32 | binding]. Lowered to a B32 binding table index.
  LoadBuffer,     // (descriptor, offset)
  StoreBuffer,    // (descriptor, offset, values...)
  AtomicBuffer,   // (descriptor, offset, operands...)
  BufferSize,     // (descriptor) gives its dword of kSurfaceSizes. Lowered.
  LoadShared,     // (offset)
  StoreShared,    // (offset, values...)
  AtomicShared,   // (offset, operands...)
  LoadGlobal,     // (B64 address)
  StoreGlobal,    // (B64 address, values...)
  AtomicGlobal,   // (B64 address, operands...)
  LoadVariable,   // (offset)[variable]. Any scalar type. Lowered.
  StoreVariable,  // (offset, value)[variable]. Lowered.
  LoadScratch,    // (offset) in the invocation's own memory. One B32.
  StoreScratch,   // (offset, value). One B32.
  LoadConstant,   // (offset) in the shader's constant data. Lowered.
  LoadArgument,   // (offset)[first << 32 | size of the bytes it may reach]. Lowered.
  Pushed,         // [byte offset in the pushed registers]. One B32.
  PushedIndirect, // (byte offset in the pushed registers). One B32.

  // Images. All operands are B32, and so are the four components that a read gives. See image.h.
  RawDescriptor,      // As Descriptor, for the surface that is as_raw_bits. Lowered.
  SamplerDescriptor,  // As Descriptor. Lowered to an index in the sampler table.
  LoadImage,          // (descriptor, coordinates...)[TexelLayout]
  StoreImage,         // (descriptor, coordinates..., channels...)[number of coordinates]
  AtomicImage,        // (descriptor, coordinates..., operands...)[AtomicOp]
  Sample,             // (descriptor, sampler, coordinates..., others...)[SampleMode]

  ControlBarrier,  // Waits for the workgroup, and orders no memory. Those of type B32 count from 1.
  MemoryBarrier,   // [MemoryKind bits]

  // B32 built-ins. Those with [axis] give one of x, y and z.
  WorkgroupId,  // [axis], counted from the dispatch's base.
  SubgroupId,
  LaneId,
  ThreadSlot,  // A small number that no other running thread has.
  NumWorkgroups, LocalId,                     // [axis]. Lowered.
  LocalIndex,  // Lowered to a sum, which reassociate puts together again.
  SubgroupSize, NumSubgroups,                 // Lowered.

  // Subgroup operations see the active lanes. Only Ballot reaches selection with a Bool.
  Ballot,         // (condition) gives a B32 with a bit for each active lane in which it holds.
  Shuffle,        // (value, B32 lane). Uniform when the lane is.
  Reduce,         // (value)[cluster size << 8 | Op]; a cluster size of 0 is the whole subgroup.
  InclusiveScan,  // (value)[Op]
  ExclusiveScan,  // (value)[Op]
  FirstLane,      // The lowest active lane. Lowered.

  Keep,  // (values...) holds its operands alive, in tests.
};

enum class UnrollHint : uint8_t { None, Unroll, DontUnroll };

enum class AtomicOp : uint8_t {
  Add, Sub, Increment, Decrement, SMin, SMax, UMin, UMax, And, Or, Xor, Exchange, CompareExchange,
  FMin, FMax,
  FAdd,  // Lowered to a loop.
};

// clang-format on

enum MemoryKind : uint8_t { kBufferMemory = 1, kSharedMemory = 2, kImageMemory = 4 };

}  // namespace genvk::ir
