#include "tests/unit/gen_ir/random/random_shader.h"

#include <array>
#include <random>

#include "gen_ir/core/op_info.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kInvocations = 12;
constexpr uint32_t kBytesPerInvocation = 64;
constexpr uint32_t kScalars = 5;
constexpr uint32_t kFlag = kScalars;  // A Bool variable. Arrays follow it.
constexpr std::array<uint32_t, 3> kArrayBytes{16, 32, 128};
constexpr uint32_t kInputBuffers = 3;
constexpr std::array kIntegerTypes{Type::B32, Type::B32, Type::B32, Type::B8, Type::B16, Type::B64};

/// It inserts instructions directly, so that the reference run owes nothing to the Builder's
/// folding.
class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed), function_(shader_.function) {}

  Shader generate() {
    shader_.interface.local_size = {3, 2, 2};
    shader_.interface.shared_bytes = kInvocations * kBytesPerInvocation;
    for (uint32_t i = 0; i < 64; ++i) shader_.interface.constant_data.push_back(below(256));
    shader_.resources = {{.binding = 0}, {.binding = 1, .count = kInputBuffers}};
    shader_.variables.assign(kScalars + 1, {4});
    for (uint32_t size : kArrayBytes) shader_.variables.push_back({size});
    own_bytes_ = binary(Op::IMul, emit(Op::LocalIndex, Type::B32), u32(kBytesPerInvocation));
    for (uint32_t variable = 0; variable < shader_.variables.size(); ++variable) {
      for (uint32_t offset = 0; offset < shader_.variables[variable].size; offset += 4) {
        store(variable, u32(offset),
              variable == kFlag ? function_.constant(Type::Bool, 0) : constant(Type::B32));
      }
    }
    block(3, false);
    block(3, false);
    const Value output = emit(Op::Descriptor, Type::B32, {u32(0)});
    for (uint32_t variable = 0; variable < kScalars; ++variable) {
      const Value offset = binary(Op::IAdd, own_bytes_, u32(32 + 4 * variable));
      emit(Op::StoreBuffer, Type::Void, {output, offset, load(variable)});
    }
    return std::move(shader_);
  }

 private:
  uint32_t below(size_t bound) { return static_cast<uint32_t>(random_() % bound); }
  template <typename Choices>
  auto pick(const Choices& choices) {
    return choices[below(choices.size())];
  }

  Value emit(Op op, Type type, std::initializer_list<Value> operands = {}, uint64_t immediate = 0) {
    return function_.insert({}, {.op = op, .type = type, .immediate = immediate}, operands);
  }
  Value u32(uint32_t bits) { return function_.constant(Type::B32, bits); }
  Value binary(Op op, Value a, Value b) {
    return emit(op, info(op).signature == Signature::Compare ? Type::Bool : function_.type(a),
                {a, b});
  }
  Value load(uint32_t variable) {
    return emit(Op::LoadVariable, variable == kFlag ? Type::Bool : Type::B32, {u32(0)}, variable);
  }
  void store(uint32_t variable, Value offset, Value value) {
    emit(Op::StoreVariable, Type::Void, {offset, value}, variable);
  }

  Value constant(Type type) {
    const uint64_t power = uint64_t{1} << below(size_in_bits(type));
    const std::array<uint64_t, 10> choices{
        below(3), below(9),  below(40), 8 * below(4),        255,
        power,    power - 1, -power,    -uint64_t{below(9)}, random_()};
    return function_.constant(type, pick(choices));
  }

  Value resize(Type type, Value value) {
    const Type from = function_.type(value);
    if (type == from) return value;
    if (type > from) return emit(below(2) == 0 ? Op::ZeroExtend : Op::SignExtend, type, {value});
    if (below(2) == 0) return emit(Op::Truncate, type, {value});
    return emit(Op::Unpack, type, {value}, below(size_in_bytes(from) / size_in_bytes(type)));
  }

  /// Aligned for `size`, with room for it below `bound`, a power of two.
  Value offset(uint32_t size, uint32_t bound) {
    const Value fixed = u32(below(bound / 2 / size) * size);
    if (below(3) != 0) return below(2) == 0 ? fixed : u32(below(bound / size) * size);
    const Value index = binary(Op::And, integer(Type::B32, 1), u32(bound / 2 / size - 1));
    return binary(Op::IAdd, binary(Op::IMul, index, u32(size)), fixed);
  }

  /// The last array is accessed as every type.
  Type element_type(uint32_t array) {
    return array == 2 || below(40) == 0 ? pick(kIntegerTypes) : Type::B32;
  }

  /// Reads elements close to one another, some at an index that is divided first.
  Value neighbours() {
    const Value input = emit(Op::Descriptor, Type::B32, {u32(2)}, 1);
    const Type type = pick(std::array{Type::B8, Type::B16, Type::B32});
    const uint32_t shift = below(3);
    const Value first = binary(Op::And, integer(Type::B32, 0), u32(3));
    Value sum = u32(0);
    for (uint32_t count = 2 + below(4); count > 0; --count) {
      const Value index =
          binary(Op::UShr, binary(Op::IAdd, first, u32(below(6 << shift))), u32(shift));
      const Value element =
          emit(Op::LoadBuffer, type, {input, binary(Op::IMul, index, u32(size_in_bytes(type)))});
      sum = binary(Op::Or, binary(Op::Shl, sum, u32(below(2) == 0 ? 16 : 3)),
                   resize(Type::B32, element));
    }
    return sum;
  }

  /// Reads elements `(row + i) * pitch + column` of a matrix.
  Value column_sum() {
    const Value input = emit(Op::Descriptor, Type::B32, {u32(0)}, 1);
    const Value row = counters_.empty() ? emit(Op::LocalId, Type::B32, {}, 1) : pick(counters_);
    const Value pitch = binary(Op::And, emit(Op::LoadArgument, Type::B32, {u32(4)}), u32(3));
    const Value column = emit(Op::LocalId, Type::B32, {}, 0);
    Value sum = u32(0);
    for (uint32_t i = below(3); i < 4; i += 1 + below(2)) {
      const Value start = binary(Op::IMul, binary(Op::IAdd, row, u32(i)), pitch);
      const Value index = binary(Op::IAdd, binary(Op::IAdd, start, column), u32(below(2)));
      sum = binary(Op::Xor, sum,
                   emit(Op::LoadBuffer, Type::B32, {input, binary(Op::Shl, index, u32(2))}));
    }
    return sum;
  }

  Value memory_load(Type type) {
    const uint32_t size = size_in_bytes(type);
    const Value output = emit(Op::Descriptor, Type::B32, {u32(0)});
    switch (below(8)) {
      case 7: return below(2) == 0 ? column_sum() : neighbours();
      case 0:
        return emit(Op::LoadArgument, type, {binary(Op::IAdd, offset(size, 32), u32(16))},
                    uint64_t{16} << 32 | 32);
      case 1: return emit(Op::LoadConstant, type, {offset(size, 64)});
      case 2: return emit(Op::LoadShared, type, {binary(Op::IAdd, own_bytes_, offset(size, 16))});
      case 3:
        return emit(Op::LoadBuffer, type, {output, binary(Op::Or, own_bytes_, offset(size, 32))});
      case 4: {
        const Value vector =
            emit(Op::LoadBuffer, Type::B32, {output, binary(Op::IAdd, own_bytes_, offset(4, 16))});
        function_[vector].components = 4;
        return emit(Op::Extract, Type::B32, {vector}, below(4));
      }
      default: break;
    }
    const Value element =
        below(4) == 0 ? binary(Op::URem, integer(Type::B32, 0), u32(kInputBuffers)) : u32(1);
    const Value input = emit(Op::Descriptor, Type::B32, {element}, 1);
    if (below(8) == 0) return emit(Op::BufferSize, Type::B32, {input});
    const Value loaded = emit(Op::LoadBuffer, type, {input, offset(size, 32)});
    function_[loaded].flags = kReadOnly;
    return loaded;
  }

  Value leaf(Type type) {
    const uint32_t array = below(kArrayBytes.size());
    const Type element = element_type(array);
    switch (below(10)) {
      case 0:
      case 1: return constant(type);
      case 2:
        if (!counters_.empty() && below(3) != 0) return resize(type, pick(counters_));
        return resize(type, emit(Op::LocalId, Type::B32, {}, below(3)));
      case 3: return resize(type, memory_load(pick(kIntegerTypes)));
      case 4:
        return resize(
            type, emit(Op::LoadVariable, element,
                       {offset(size_in_bytes(element), kArrayBytes[array])}, kFlag + 1 + array));
      case 5:
      case 6: return available_.empty() ? constant(type) : resize(type, pick(available_));
      default: return resize(type, load(below(kScalars)));
    }
  }

  Value division(Type type, uint32_t depth) {
    const Value x = integer(type, depth);
    Value y = below(4) == 0 ? binary(Op::Or, integer(type, 0), function_.constant(type, 1))
                            : constant(type);
    if (function_.is_constant(y, 0)) y = function_.constant(type, 7);
    return binary(pick(std::array{Op::UDiv, Op::SDiv, Op::URem, Op::SRem}), x, y);
  }

  Value operation(Type type, uint32_t depth) {
    constexpr std::array kBinary{Op::IAdd, Op::IAdd, Op::IAdd,     Op::ISub,    Op::ISub, Op::IMul,
                                 Op::And,  Op::And,  Op::Or,       Op::Xor,     Op::SMin, Op::SMax,
                                 Op::UMin, Op::UMax, Op::UMulHigh, Op::SMulHigh};
    const uint32_t choice = below(20);
    if (choice == 0) return division(type, depth);
    if (choice == 1) return resize(type, integer(pick(kIntegerTypes), depth));
    const Value x = integer(type, depth);
    const auto count = [&] {
      return below(4) == 0 ? integer(Type::B32, 0) : u32(below(2) == 0 ? 4 * below(8) : below(70));
    };
    switch (choice) {
      case 2: return emit(pick(std::array{Op::INeg, Op::IAbs, Op::Not, Op::BitReverse}), type, {x});
      case 3:
        return emit(pick(std::array{Op::BitCount, Op::FindLsb, Op::UFindMsb, Op::SFindMsb}), type,
                    {x});
      case 4: return emit(Op::Select, type, {condition(depth), x, integer(type, depth)});
      case 5: return emit(Op::Select, type, {condition(depth), constant(type), constant(type)});
      case 6:
        if (type < Type::B32) return x;
        return emit(below(2) == 0 ? Op::UBitExtract : Op::SBitExtract, type,
                    {x, u32(below(16)), u32(below(17))});
      case 7:
        return emit(below(2) == 0 ? Op::Reduce : Op::InclusiveScan, type, {x},
                    static_cast<uint64_t>(Op::IAdd));
      case 8:
      case 9:
      case 10:
      case 11: return binary(pick(std::array{Op::Shl, Op::UShr, Op::SShr}), x, count());
      default:
        return binary(pick(kBinary), x, below(2) == 0 ? constant(type) : integer(type, depth));
    }
  }

  Value integer(Type type, uint32_t depth) {
    const Value value = depth == 0 ? leaf(type) : operation(type, depth - 1);
    if (below(3) == 0) available_.push_back(value);
    return value;
  }

  Value condition(uint32_t depth) {
    const uint32_t choice = below(depth == 0 ? 8 : 14);
    if (choice == 0) return load(kFlag);
    if (choice == 1 && !conditions_.empty()) return pick(conditions_);
    Value result;
    if (choice < 8) {
      const Type type = pick(kIntegerTypes);
      const Value x = integer(type, depth);
      result = binary(pick(std::array{Op::IEq, Op::INe, Op::SLt, Op::SGe, Op::ULt, Op::UGe}), x,
                      integer(type, 0));
    } else if (const Value x = condition(depth - 1); choice == 8) {
      result = emit(Op::Not, Type::Bool, {x});
    } else if (choice == 9) {
      const Op scan = pick(std::array{Op::Reduce, Op::InclusiveScan, Op::ExclusiveScan});
      const uint64_t cluster = scan == Op::Reduce ? 4 * below(2) : 0;
      result =
          emit(scan, Type::Bool, {x},
               cluster << 8 | static_cast<uint64_t>(pick(std::array{Op::And, Op::Or, Op::Xor})));
    } else {
      result = binary(pick(std::array{Op::And, Op::Or, Op::Xor, Op::IEq}), x, condition(depth - 1));
    }
    conditions_.push_back(result);
    return result;
  }

  void memory_store() {
    const Type type = pick(kIntegerTypes);
    const uint32_t size = size_in_bytes(type);
    const bool is_shared = below(3) == 0;
    const uint32_t first = below(16 / size);
    for (uint32_t i = below(4); i < 4; ++i) {
      const Value value = integer(type, below(2));
      const Value relative = below(6) == 0 ? offset(size, 32) : u32((first + i) * size % 32);
      const Value at = binary(Op::IAdd, own_bytes_, relative);
      if (is_shared) {
        emit(Op::StoreShared, Type::Void, {at, value});
      } else {
        emit(Op::StoreBuffer, Type::Void, {emit(Op::Descriptor, Type::B32, {u32(0)}), at, value});
      }
    }
  }

  void branch(uint32_t depth, bool in_loop) {
    emit(Op::If, Type::Void, {condition(1)});
    for (Op marker : {Op::Else, Op::EndIf}) {
      if (below(3) != 0) block(depth, in_loop);
      if (in_loop && below(4) == 0)
        emit(Op::BreakIf, Type::Void, {function_.constant(Type::Bool, 1)});
      emit(marker, Type::Void);
    }
  }

  void counted_loop(uint32_t depth) {
    const auto counter = static_cast<uint32_t>(shader_.variables.size());
    shader_.variables.push_back({4});
    const auto small = [&](uint32_t bound) {
      return below(3) == 0 ? binary(Op::And, integer(Type::B32, 0), u32(3)) : u32(below(bound));
    };
    store(counter, u32(0), small(2));
    const Value bound = depth == 0 && below(6) == 0 ? u32(40) : small(7);
    emit(Op::Loop, Type::Void, {}, below(3));
    const Value index = load(counter);
    available_.push_back(index);
    const Value done = binary(below(2) == 0 ? Op::UGe : Op::SGe, index, bound);
    const bool tests_first = below(4) != 0;
    if (tests_first) emit(Op::BreakIf, Type::Void, {done});
    counters_.push_back(index);
    block(depth, true);
    counters_.pop_back();
    store(counter, u32(0), binary(Op::IAdd, index, u32(1 + below(2))));
    if (!tests_first) emit(Op::BreakIf, Type::Void, {done});
    emit(Op::EndLoop, Type::Void);
  }

  void statement(uint32_t depth, bool in_loop) {
    const uint32_t array = below(kArrayBytes.size());
    const Type element = element_type(array);
    switch (below(depth == 0 ? 8 : 14)) {
      case 0:
        store(kFlag, u32(0),
              below(2) == 0 ? condition(1) : function_.constant(Type::Bool, below(2)));
        break;
      case 1: memory_store(); break;
      case 2: {
        const Value at = offset(size_in_bytes(element), kArrayBytes[array]);
        store(kFlag + 1 + array, at, integer(element, 1));
        break;
      }
      case 3:
        if (in_loop) emit(Op::BreakIf, Type::Void, {condition(0)});
        break;
      case 8:
      case 9:
      case 10: branch(depth - 1, in_loop); break;
      case 11:
      case 12: counted_loop(depth - 1); break;
      case 13:
        emit(Op::Loop, Type::Void);
        block(depth - 1, true);
        emit(Op::BreakIf, Type::Void, {function_.constant(Type::Bool, 1)});
        emit(Op::EndLoop, Type::Void);
        break;
      default: {
        const Value value = integer(Type::B32, below(4));
        store(below(kScalars), u32(0), value);
      }
    }
  }

  void block(uint32_t depth, bool in_loop) {
    const size_t values = available_.size();
    const size_t conditions = conditions_.size();
    for (uint32_t count = 1 + below(4); count > 0; --count) statement(depth, in_loop);
    available_.resize(values);
    conditions_.resize(conditions);
  }

  std::mt19937_64 random_;
  Shader shader_;
  Function& function_;
  Value own_bytes_;
  // Values that dominate the end of the list.
  std::vector<Value> available_;
  std::vector<Value> conditions_;
  std::vector<Value> counters_;
};

}  // namespace

Shader random_shader(uint32_t seed) { return Generator(seed).generate(); }

Memory random_memory(uint32_t seed) {
  std::mt19937 random(seed);
  Memory memory;
  memory.buffers[0].resize(kInvocations * kBytesPerInvocation);
  for (uint32_t i = 0; i < kInputBuffers; ++i) memory.buffers[16 + i].resize(32 + 4 * i);
  for (auto& [key, bytes] : memory.buffers) {
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  }
  for (uint8_t& byte : memory.push_constants) byte = static_cast<uint8_t>(random());
  return memory;
}

}  // namespace genvk::ir
