#include "tests/unit/gen_ir/interpreter.h"

#include <array>
#include <bit>
#include <cstring>

#include "abi/arguments.h"
#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/discard.h"
#include "gen_ir/core/evaluate.h"
#include "gen_ir/core/op_info.h"
#include "gen_ir/text/text.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kLanes = 32;
constexpr uint32_t kUnloweredDescriptor = 0x10000;
constexpr uint32_t kMostSteps = 2000000;
constexpr uint64_t kGarbage = 0xdeadbeefdeadbeef;

using Components = std::array<uint64_t, 4>;
using Register = std::array<Components, kLanes>;

uint64_t read(const Bytes& bytes, uint64_t offset, Type type) {
  uint64_t bits = 0;
  if (offset + size_in_bytes(type) <= bytes.size())
    std::memcpy(&bits, &bytes[offset], size_in_bytes(type));
  return type == Type::Bool ? bits != 0 : bits;
}

void write(Bytes& bytes, uint64_t offset, Type type, uint64_t bits) {
  if (offset + size_in_bytes(type) <= bytes.size())
    std::memcpy(&bytes[offset], &bits, size_in_bytes(type));
}

class Thread {
 public:
  Thread(const Shader& shader, Memory& memory, Bytes& shared, const RunOptions& options,
         uint32_t number)
      : shader_(shader),
        function_(shader.function),
        uniformity_(function_),
        memory_(memory),
        shared_(shared),
        constants_(shader.interface.constant_data),
        options_(options),
        number_(number),
        registers_(function_.value_bound()) {
    const uint32_t remaining = shader.interface.invocations() - number * options.simd_width;
    active_ = static_cast<uint32_t>((uint64_t{1} << std::min(remaining, options.simd_width)) - 1);
    lay_out_arguments();
  }

  void run() {
    uint32_t steps = 0;
    for (Value value = function_.first(); value; value = function_.next(value)) {
      if (++steps > kMostSteps) throw std::runtime_error("the shader does not end");
      if (has(function_.op(value), kMarker)) {
        value = cross(value);
      } else if (function_.op(value) != Op::Phi && active_ != 0) {
        Register result{};
        for (uint32_t lane : lanes(active_)) result[lane] = execute(value, lane);
        define(value, result);
      }
    }
  }

 private:
  struct Construct {
    Value marker;
    /// The lanes that take the other arm, or have left the loop.
    uint32_t waiting = 0;
    uint32_t breaks_passed = 0;
    /// What each lane brings to the phis at the end.
    std::vector<Register> arriving;
  };

  static std::vector<uint32_t> lanes(uint32_t mask) {
    std::vector<uint32_t> numbers;
    for (; mask != 0; mask &= mask - 1) numbers.push_back(std::countr_zero(mask));
    return numbers;
  }

  void lay_out_arguments() {
    arguments_ = memory_.push_constants;
    arguments_.resize(abi::argument::kEnd);
    for (uint32_t axis = 0; axis < 3; ++axis)
      write(arguments_, abi::argument::kNumWorkgroups + 4 * axis, Type::B32, 1);
    for (uint32_t i = 0; i < shader_.interface.binding_table.size(); ++i) {
      write(arguments_, abi::argument::kSurfaceSizes + 4 * i, Type::B32, buffer(i).size());
    }
    for (uint16_t offset : shader_.interface.pushed_words) {
      pushed_.push_back(read(arguments_, offset, Type::B32));
    }
  }

  uint64_t get(Value value, uint32_t lane) const {
    if (function_.op(value) == Op::Undef) return kGarbage & all_ones(function_.type(value));
    return function_.is_constant(value) ? function_[value].immediate
                                        : registers_[value.index][lane][0];
  }
  uint64_t operand(Value user, uint32_t index, uint32_t lane) const {
    return get(function_.operand(user, index), lane);
  }

  void define(Value value, const Register& result) {
    if (active_ == 0) return;
    const Components& first = result[std::countr_zero(active_)];
    const bool is_scalar = options_.scalar_uniforms && uniformity_.is_uniform(value);
    for (uint32_t lane : lanes(active_)) {
      if (uniformity_.is_uniform(value) && result[lane] != first) {
        throw std::runtime_error("not uniform: " + Printer(function_).instruction(value));
      }
      registers_[value.index][lane] = result[lane];
    }
    if (is_scalar) registers_[value.index].fill(first);
  }

  uint32_t lanes_where(Value user) const {
    uint32_t mask = 0;
    for (uint32_t lane : lanes(active_)) mask |= operand(user, 0, lane) << lane;
    return mask;
  }

  void bring(std::vector<Register>& arriving, Value join, uint32_t way_in, uint32_t mask) const {
    size_t i = 0;
    for (Value phi : function_.phis(join)) {
      if (i == arriving.size()) arriving.emplace_back();
      for (uint32_t lane : lanes(mask)) arriving[i][lane][0] = operand(phi, way_in, lane);
      ++i;
    }
  }

  void define_phis(Value join, const std::vector<Register>& arriving) {
    size_t i = 0;
    for (Value phi : function_.phis(join)) define(phi, arriving.at(i++));
  }

  Value enter_header(Value loop, uint32_t way_in) {
    std::vector<Register> arriving;
    bring(arriving, loop, way_in, active_);
    define_phis(loop, arriving);
    open_.back().breaks_passed = 0;
    return loop;
  }

  /// Returns the marker after which to go on.
  Value cross(Value marker) {
    const Op op = function_.op(marker);
    if (op == Op::If || op == Op::Loop) open_.push_back({marker});
    if (op == Op::Loop) return enter_header(marker, 0);
    auto construct = open_.rbegin();
    while (op == Op::BreakIf && function_.op(construct->marker) != Op::Loop) ++construct;
    const Value end = uniformity_.structure().partner(construct->marker);
    if (op == Op::If || op == Op::BreakIf) {
      const uint32_t leaving = op == Op::If ? active_ & ~lanes_where(marker) : lanes_where(marker);
      if (op == Op::BreakIf) bring(construct->arriving, end, construct->breaks_passed++, leaving);
      construct->waiting |= leaving;
      active_ &= ~leaving;
    } else if (op == Op::Else) {
      bring(construct->arriving, end, 0, active_);
      std::swap(active_, construct->waiting);
    } else if (op == Op::EndLoop && active_ != 0) {
      return enter_header(construct->marker, 1);
    } else {
      if (op == Op::EndIf) bring(construct->arriving, end, 1, active_);
      active_ |= construct->waiting;
      define_phis(end, construct->arriving);
      open_.pop_back();
    }
    return marker;
  }

  Bytes& buffer(uint64_t descriptor) {
    if (descriptor >= kUnloweredDescriptor)
      return memory_.buffers.at(descriptor - kUnloweredDescriptor);
    const abi::Surface& surface = shader_.interface.binding_table.at(descriptor);
    if (surface.kind == abi::ResourceKind::ConstantData) return constants_;
    return memory_.buffers.at(surface.binding * 16 + surface.element);
  }

  Bytes& bytes_of(Value access, uint32_t lane) {
    const Instruction& instruction = function_[access];
    if (is_buffer_access(instruction.op)) return buffer(operand(access, 0, lane));
    if (is_global_access(instruction.op)) return memory_.buffers.at(0);
    if (instruction.op == Op::LoadConstant) return constants_;
    if (instruction.op == Op::LoadArgument) return arguments_;
    if (info(instruction.op).space == Space::Shared) return shared_;
    const bool is_variable = has(instruction.op, kImmediate);
    Bytes& bytes = private_[{lane, is_variable ? instruction.immediate + 1 : 0}];
    bytes.resize(
        is_variable ? shader_.variables.at(instruction.immediate).size : shader_.scratch_bytes,
        0xcd);
    return bytes;
  }

  Components access(Value value, uint32_t lane) {
    const Instruction& instruction = function_[value];
    const uint32_t at = address_operand(instruction.op);
    const uint64_t offset = operand(value, at, lane);
    const auto values = function_.operands(value).subspan(at + 1);
    Bytes& bytes = bytes_of(value, lane);
    if (is_discard(function_, value)) {
      bytes.clear();
      return {};
    }
    const Type moved = values.empty() ? instruction.type : function_.type(values[0]);
    if (offset % size_in_bytes(moved) != 0 && !is_unaligned_load(instruction)) {
      throw std::runtime_error("misaligned: " + Printer(function_).instruction(value));
    }
    Components result{};
    if (has(instruction.op, kStore)) {
      for (size_t i = 0; i < values.size(); ++i) {
        write(bytes, offset + 4 * i, function_.type(values[i]), get(values[i], lane));
      }
      return result;
    }
    for (uint32_t i = 0; i < instruction.components; ++i)
      result[i] = read(bytes, offset + 4 * i, instruction.type);
    if (!has(instruction.op, kAtomic)) return result;
    const auto kind = static_cast<AtomicOp>(instruction.immediate);
    uint64_t updated = get(values.back(), lane);
    if (kind == AtomicOp::CompareExchange) {
      if (result[0] != get(values[0], lane)) return result;
    } else {
      updated = combine(kind == AtomicOp::FAdd ? Op::FAdd : Op::IAdd, instruction.type, result[0],
                        updated);
    }
    write(bytes, offset, instruction.type, updated);
    return result;
  }

  static uint64_t combine(Op op, Type type, uint64_t a, uint64_t b) {
    return *evaluate({.op = op, .type = type}, type, std::array{a, b});
  }

  /// For sums and for logic, whose identities are zero and, for And, all ones.
  uint64_t reduce(Value value, uint32_t lane) const {
    const Instruction& instruction = function_[value];
    const Op op = reduction_op(instruction.immediate);
    const uint32_t cluster = cluster_size(instruction.immediate);
    uint64_t total = op == Op::And ? all_ones(instruction.type) : 0;
    for (uint32_t other : lanes(active_)) {
      const bool counts = instruction.op == Op::InclusiveScan ? other <= lane
                          : instruction.op == Op::ExclusiveScan
                              ? other < lane
                              : cluster == 0 || other / cluster == lane / cluster;
      if (counts) total = combine(op, instruction.type, total, operand(value, 0, other));
    }
    return total;
  }

  uint64_t scalar(Value value, uint32_t lane) {
    const Instruction& instruction = function_[value];
    const auto& size = shader_.interface.local_size;
    const uint32_t index = number_ * options_.simd_width + lane;
    const std::array id{index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
    switch (instruction.op) {
      case Op::Extract:
        return registers_[function_.operand(value, 0).index][lane][instruction.immediate];
      case Op::Descriptor:
        return kUnloweredDescriptor + instruction.immediate * 16 + operand(value, 0, lane);
      case Op::BufferSize: return buffer(operand(value, 0, lane)).size();
      case Op::Pushed: return pushed_.at(instruction.immediate / 4);
      case Op::PushedIndirect: return pushed_.at(operand(value, 0, lane) / 4);
      case Op::SubgroupId: return number_;
      case Op::LaneId: return lane;
      case Op::LocalIndex: return index;
      case Op::LocalId: return id.at(instruction.immediate);
      case Op::NumWorkgroups: return 1;
      case Op::SubgroupSize: return options_.simd_width;
      case Op::NumSubgroups: return (shader_.interface.invocations() - 1) / options_.simd_width + 1;
      case Op::Ballot: return lanes_where(value);
      case Op::FirstLane: return std::countr_zero(active_);
      case Op::Shuffle: return operand(value, 0, operand(value, 1, lane) % kLanes);
      case Op::Reduce:
      case Op::InclusiveScan:
      case Op::ExclusiveScan: return reduce(value, lane);
      default: break;
    }
    std::vector<uint64_t> bits;
    for (Value source : function_.operands(value)) bits.push_back(get(source, lane));
    if (bits.empty()) return 0;
    return evaluate(instruction, function_.type(function_.operand(value, 0)), bits).value_or(0);
  }

  Components execute(Value value, uint32_t lane) {
    if (info(function_.op(value)).signature == Signature::Access) return access(value, lane);
    return {scalar(value, lane)};
  }

  const Shader& shader_;
  const Function& function_;
  const Uniformity uniformity_;
  Memory& memory_;
  Bytes& shared_;
  Bytes constants_;
  Bytes arguments_;
  std::vector<uint32_t> pushed_;
  std::map<std::pair<uint32_t, uint64_t>, Bytes> private_;
  const RunOptions& options_;
  uint32_t number_;
  uint32_t active_ = 0;
  std::vector<Register> registers_;
  std::vector<Construct> open_;
};

}  // namespace

void interpret(const Shader& shader, Memory& memory, const RunOptions& options) {
  Bytes shared(shader.interface.shared_bytes);
  for (uint32_t thread = 0; thread * options.simd_width < shader.interface.invocations();
       ++thread) {
    Thread(shader, memory, shared, options, thread).run();
  }
}

}  // namespace genvk::ir
