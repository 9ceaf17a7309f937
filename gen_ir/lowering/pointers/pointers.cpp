// Lowers OpenCL's pointers. A pointer is an integer, and may point into any memory, but the
// hardware wants a memory and a 32-bit offset, and private memory should not be memory at all.
//
// Nearly every pointer can be traced to its region (provenance.h). An access through it then uses
// the offset that offsets.h computes. Each private region becomes a variable, for promote_variables
// to put in registers; regions whose pointers meet share one variable.
//
// A pointer that is loaded from private memory can be traced once that memory is promoted. So while
// any access is untraced, the pass works in rounds. Each turns the private regions that no untraced
// pointer can reach into variables, and promotes them:
//
//   int x, *p = &x, **q = &p;      round 1: q, whose address goes nowhere
//   **q = 1;                       round 2: p
//                                  round 3: x
//
// The invariant is that a private region is accessed either only through pointers, or only as a
// variable. What stays untraced finds its memory at run time, from the pointer's value. All private
// regions that have escaped then lie in one variable, and a buffer is found by comparing the
// pointer with the range of each argument.

#include "gen_ir/lowering/pointers/pointers.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "abi/opencl_kernel.h"
#include "gen_ir/core/discard.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/core/pointers.h"
#include "gen_ir/lowering/pointers/offsets.h"
#include "gen_ir/lowering/pointers/punning.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// A round removes one level of pointers to pointers. The bound keeps the pass linear.
constexpr uint32_t kMaxRounds = 8;
/// The search for an untraced pointer's buffer takes code for each argument, so it has a limit.
constexpr uint32_t kMaxValues = 4 << 20;
constexpr uint32_t kMaxAlignment = 4096;

/// The addresses that private regions have been given. They last from round to round.
struct PrivateAddresses {
  /// By region. It is 0 until the region has become a variable.
  std::vector<uint32_t> of_region;
  uint64_t end = abi::address::kPrivateMemory;
};

/// The memory and the position that one access uses.
struct Place {
  Memory memory = Memory::Buffer;
  Value offset;
  /// For Memory::Buffer.
  Value descriptor;
  /// The variable of Memory::Private, and the range of Memory::Argument as LoadArgument takes it.
  uint64_t immediate = 0;
  bool is_read_only = false;
};

/// One round.
class PointerLowering {
 public:
  PointerLowering(Shader& shader, PrivateAddresses& addresses)
      : shader_(shader),
        addresses_(addresses),
        provenance_(shader),
        starts_(provenance_.region_count()),
        variables_(provenance_.region_count()),
        writes_(provenance_.region_count()),
        splitter_(shader, provenance_, starts_),
        accesses_(
            find_all(function_, [&](Value x) { return is_pointer_access(function_.op(x)); })) {
    for (const Value access : accesses_) note(access);
  }

  /// Lowers the private regions that no untraced pointer can reach. Returns false, having done
  /// nothing, if no later round could gain from that.
  bool lower_traced_regions() {
    const auto is_ready = [&](uint32_t region) {
      return !provenance_.escapes(region) || (untraced_spaces_ & kPrivateSpace) == 0;
    };
    if (untraced_spaces_ == 0 || !lay_out_variables(is_ready)) return false;
    std::erase_if(accesses_, [&](Value access) {
      const Source source = source_of(access);
      return !source.is_traced() || !variables_[source.region];
    });
    lower_accesses({});
    return true;
  }

  void lower_everything() {
    for (uint32_t region = 0; region < shader_.regions.size(); ++region) {
      if (provenance_.memory_of(region) == Memory::Argument) {
        starts_[region] = shader_.regions[region].offset;
      }
      if (!is_waiting(region) || !provenance_.escapes(region)) continue;
      if ((untraced_spaces_ & kPrivateSpace) == 0) continue;
      provenance_.unite(region, escaped_.value_or(region));
      escaped_ = region;
    }
    lay_out_variables([](uint32_t) { return true; });
    lower_accesses(find_all(function_, [&](Value value) { return relates_offsets(value); }));
    for (const Value value : function_) {
      if (function_.op(value) == Op::PointerAdd) function_[value].op = Op::IAdd;
      if (function_.op(value) != Op::Address) continue;
      b_.stand_in_for(value);
      function_.replace(value, address_of(function_[value].immediate, function_.type(value)));
    }
  }

 private:
  Source source_of(Value access) const {
    return provenance_.source_of(function_.operand(access, 0));
  }
  PointerAccess details_of(Value access) const {
    return PointerAccess::from(function_[access].immediate);
  }
  bool is_waiting(uint32_t region) const {
    return provenance_.memory_of(region) == Memory::Private && addresses_.of_region[region] == 0;
  }

  void note(Value access) {
    const Source source = source_of(access);
    const bool writes = function_.op(access) != Op::LoadPointer;
    if (source.is_traced()) {
      if (source.state == Source::State::One) {
        writes_[source.region].itself |= writes;
      } else {
        writes_[provenance_.group_of(source.region)].any_of_group |= writes;
      }
    } else {
      untraced_spaces_ |= details_of(access).spaces;
      has_untraced_write_ |= writes && (details_of(access).spaces & kGlobalSpace) != 0;
    }
  }

  /// Whether nothing writes the buffer during a dispatch.
  bool is_read_only(uint32_t region) {
    const Region& buffer = shader_.regions[region];
    if (buffer.kind == Region::Kind::ConstantBuffer) return true;
    return (buffer.is_restrict || shader_.has_distinct_bindings) && !has_untraced_write_ &&
           !writes_[region].itself && !writes_[provenance_.group_of(region)].any_of_group;
  }

  /// Gives a variable to each group of private regions that is ready, and an address to each of its
  /// regions. Returns whether there was any.
  bool lay_out_variables(const auto& is_ready) {
    std::vector<uint32_t> regions;
    for (uint32_t region = 0; region < shader_.regions.size(); ++region) {
      if (is_waiting(region) && is_ready(region)) regions.push_back(region);
    }
    std::ranges::stable_sort(regions, {}, [&](uint32_t r) { return provenance_.group_of(r); });
    uint64_t base = 0;
    for (size_t i = 0; i < regions.size(); ++i) {
      // A type's size is a multiple of its alignment.
      const uint32_t size = shader_.regions[regions[i]].size;
      const uint32_t alignment = std::clamp(size & -size, 4U, kMaxAlignment);
      const bool is_first =
          i == 0 || provenance_.group_of(regions[i]) != provenance_.group_of(regions[i - 1]);
      // Offsets within a variable must be as aligned as addresses are, up to the largest scalar.
      const uint64_t start = addresses_.end + -addresses_.end % std::max(alignment, 8U);
      addresses_.end = start + size;
      if (addresses_.end >= abi::address::kFirstBuffer) {
        throw CompileError(
            fmt::format("past the limit of {} bytes of private memory, after inlining",
                        abi::address::kFirstBuffer - abi::address::kPrivateMemory));
      }
      if (is_first) {
        base = start;
        shader_.variables.emplace_back();
      }
      addresses_.of_region[regions[i]] = start;
      starts_[regions[i]] = start - base;
      variables_[regions[i]] = shader_.variables.size() - 1;
      shader_.variables.back().size = (addresses_.end - base + 3) & ~uint64_t{3};
    }
    return !regions.empty();
  }

  Value address_of(uint32_t region, Type type) {
    switch (provenance_.memory_of(region)) {
      case Memory::Private: return b_.constant(type, addresses_.of_region[region]);
      case Memory::ConstantData: return b_.constant(type, abi::address::kConstantData);
      // The front end copies an argument whose address the kernel can observe.
      case Memory::Argument: return function_.undef(type);
      default: {
        const uint64_t offset = shader_.regions[region].offset;
        return b_.emit(Op::LoadArgument, type, {b_.u32(offset)},
                       offset << 32 | size_in_bytes(type));
      }
    }
  }

  /// Whether the value compares or subtracts two pointers into one region.
  bool relates_offsets(Value value) const {
    const Op op = function_.op(value);
    if (op != Op::ISub && !compares_integers(op)) return false;
    const Source x = provenance_.source_of(function_.operand(value, 0));
    return x.state == Source::State::One && !x.may_be_null &&
           x == provenance_.source_of(function_.operand(value, 1));
  }

  /// An offset is signed, since a loop that counts down may leave its pointer before the region.
  Value lower_relation(Value relation) {
    const Op op = function_.op(relation);
    b_.stand_in_for(relation);
    const Value x = splitter_.offset_of(function_.operand(relation, 0));
    const Value y = splitter_.offset_of(function_.operand(relation, 1));
    const Value result = b_(op == Op::ULt ? Op::SLt : op == Op::UGe ? Op::SGe : op, x, y);
    return op == Op::ISub ? b_.resize(function_.type(relation), result, true) : result;
  }

  void lower_accesses(const std::vector<Value>& relations) {
    std::vector<Value> pointers;
    for (const Value access : accesses_) pointers.push_back(function_.operand(access, 0));
    for (const Value relation : relations) {
      for (const Value pointer : function_.operands(relation)) pointers.push_back(pointer);
    }
    splitter_.split(std::move(pointers));
    // An access may compute the index of a later one. Replacing it keeps the function's operands
    // true, but not the splitter's tables, so every place is found before any access is replaced.
    std::vector<std::pair<Value, Value>> results;
    for (const Value access : accesses_) {
      b_.stand_in_for(access);
      results.emplace_back(
          access, source_of(access).is_traced() ? lower_traced(access) : lower_untraced(access));
    }
    for (const Value relation : relations) results.emplace_back(relation, lower_relation(relation));
    // A relation's result may be an earlier relation or an access, so it goes in before that does.
    for (; !results.empty(); results.pop_back()) {
      const auto [old_value, result] = results.back();
      result ? function_.replace(old_value, result) : function_.erase(old_value);
    }
    unify_punned_accesses(shader_, variable_accesses_);
  }

  Value lower_traced(Value access) {
    const Value pointer = function_.operand(access, 0);
    const Source source = provenance_.source_of(pointer);
    Place place{provenance_.memory_of(source.region), splitter_.offset_of(pointer)};
    if (place.memory == Memory::Private) {
      place.immediate = *variables_[source.region];
      if (details_of(access).is_discard) return discard(source.region);
    } else if (place.memory == Memory::Argument) {
      const Region& argument = shader_.regions[source.region];
      place.immediate = uint64_t{argument.offset} << 32 | argument.size;
    } else if (place.memory == Memory::Buffer || source.state == Source::State::Several) {
      place.memory = Memory::Buffer;
      place.descriptor = splitter_.descriptor_of(pointer);
      place.is_read_only = source.state == Source::State::One
                               ? is_read_only(source.region)
                               : details_of(access).spaces == kConstantSpace;
    }
    return emit_access(access, place);
  }

  /// A region that shares its variable cannot be discarded alone.
  Value discard(uint32_t region) {
    const uint32_t variable = *variables_[region];
    const uint32_t size = (shader_.regions[region].size + 3) & ~3U;
    if (shader_.variables[variable].size == size) discard_variable(b_, variable);
    return {};
  }

  /// A generic pointer branches on the range that it lies in.
  Value lower_untraced(Value access) {
    const Value pointer = function_.operand(access, 0);
    const Type type = function_.type(access);
    const uint8_t spaces = details_of(access).spaces;
    const auto offset_from = [&](uint64_t address) {
      return b_(Op::ISub, b_.resize(Type::B32, pointer), b_.u32(address));
    };
    // Each place serves the addresses below its bound that the earlier ones do not.
    std::vector<std::pair<Place, uint32_t>> places;
    if ((spaces & kLocalSpace) != 0 && shader_.interface.shared_bytes != 0) {
      places.push_back(
          {{Memory::Local, offset_from(abi::address::kLocalMemory)}, abi::address::kConstantData});
    }
    if ((spaces & kPrivateSpace) != 0 && escaped_) {
      const Value offset = offset_from(addresses_.of_region[*escaped_] - starts_[*escaped_]);
      places.push_back(
          {{Memory::Private, offset, {}, *variables_[*escaped_]}, abi::address::kFirstBuffer});
    }
    if (const Place buffer = find_buffer(pointer, spaces); buffer.descriptor) {
      places.emplace_back(buffer, 0);
    }
    if (places.empty()) return no_result(access);

    std::vector<Value> results;
    for (size_t i = 0; i + 1 < places.size(); ++i) {
      b_.begin_if(b_(Op::ULt, pointer, b_.constant(function_.type(pointer), places[i].second)));
      results.push_back(emit_access(access, places[i].first));
      b_.emit(Op::Else, Type::Void);
    }
    Value result = emit_access(access, places.back().first);
    for (; !results.empty(); results.pop_back()) {
      b_.emit(Op::EndIf, Type::Void);
      if (type != Type::Void) result = b_.emit(Op::Phi, type, {results.back(), result});
    }
    return result;
  }

  /// Selects the buffer whose range holds the pointer. The first stands if none does, and the
  /// hardware checks its bounds. Buffers may overlap, so of those that hold the pointer, the one
  /// with the most bytes after it is taken: the whole access fits that one if it fits any. The
  /// result has no descriptor if the kernel has no buffer of those spaces.
  Place find_buffer(Value pointer, uint8_t spaces) {
    const Type type = function_.type(pointer);
    Place place{.is_read_only = spaces == kConstantSpace};
    Value most_room;
    const auto consider = [&](uint32_t region) {
      const Value descriptor = splitter_.region_descriptor(region);
      const Value distance = b_(Op::ISub, pointer, address_of(region, type));
      const Value offset = b_.resize(Type::B32, distance);
      const Value size = b_.emit(Op::BufferSize, Type::B32, {descriptor});
      const Value is_inside = b_(Op::ULt, distance, b_.resize(type, size));
      const Value rest = b_(Op::ISub, size, offset);
      const Value room = b_(Op::Select, is_inside, rest, b_.u32(0));
      const Value is_better = most_room ? b_(Op::ULt, most_room, room) : Value{};
      place.offset = is_better ? b_(Op::Select, is_better, offset, place.offset) : offset;
      place.descriptor =
          is_better ? b_(Op::Select, is_better, descriptor, place.descriptor) : descriptor;
      most_room = most_room ? b_(Op::UMax, most_room, room) : room;
    };
    if ((spaces & kConstantSpace) != 0 && !shader_.interface.constant_data.empty()) {
      consider(provenance_.constant_data());
    }
    // The front end makes the regions of the arguments first.
    for (uint32_t region = 0; region < shader_.regions.size(); ++region) {
      const Region::Kind kind = shader_.regions[region].kind;
      if (kind == Region::Kind::Private) break;
      const uint8_t space = kind == Region::Kind::GlobalBuffer ? kGlobalSpace : kConstantSpace;
      if (kind != Region::Kind::Argument && (spaces & space) != 0) consider(region);
    }
    if (function_.value_bound() > kMaxValues) {
      throw CompileError("too many accesses go through pointers that cannot be traced to a buffer");
    }
    return place;
  }

  /// What stands for an access that has no memory to go to.
  Value no_result(Value access) {
    const Type type = function_.type(access);
    return type == Type::Void ? Value{} : function_.undef(type);
  }

  /// Builds the access at the place, and returns its result if it has one. OpenCL leaves a write to
  /// constant memory undefined, and an atomic on private memory too.
  Value emit_access(Value access, const Place& place) {
    Instruction instruction = function_[access];
    const bool is_load = instruction.op == Op::LoadPointer;
    const bool is_atomic = instruction.op == Op::AtomicPointer;
    const auto choose = [&](Op load, Op store, Op atomic) {
      return is_load ? load : is_atomic ? atomic : store;
    };
    switch (place.memory) {
      case Memory::Buffer:
        instruction.op = choose(Op::LoadBuffer, Op::StoreBuffer, Op::AtomicBuffer);
        break;
      case Memory::Local:
        instruction.op = choose(Op::LoadShared, Op::StoreShared, Op::AtomicShared);
        break;
      case Memory::Private:
        instruction.op = choose(Op::LoadVariable, Op::StoreVariable, Op::Undef);
        break;
      case Memory::Argument: instruction.op = choose(Op::LoadArgument, Op::Undef, Op::Undef); break;
      default: instruction.op = choose(Op::LoadConstant, Op::Undef, Op::Undef);
    }
    if (instruction.op == Op::Undef) return no_result(access);
    instruction.immediate =
        is_atomic ? static_cast<uint64_t>(details_of(access).atomic) : place.immediate;
    const bool is_shared = place.memory == Memory::Buffer || place.memory == Memory::Local;
    instruction.flags &= is_shared ? kVolatile : 0;
    if (is_load && place.is_read_only && instruction.flags == 0) instruction.flags = kReadOnly;

    std::vector<Value> operands(function_.operands(access).begin(),
                                function_.operands(access).end());
    operands[0] = place.offset;
    if (place.descriptor) operands.insert(operands.begin(), place.descriptor);
    const Value lowered = b_.emit(instruction, operands);
    if (place.memory == Memory::Private) variable_accesses_.push_back(lowered);
    return instruction.type == Type::Void ? Value{} : lowered;
  }

  struct Writes {
    bool itself = false;
    /// Set on the region that stands for a group.
    bool any_of_group = false;
  };

  Shader& shader_;
  Function& function_ = shader_.function;
  Builder b_{function_};
  PrivateAddresses& addresses_;
  Provenance provenance_;
  /// These three are indexed by region: its offset in its variable or in the arguments, its
  /// variable if this round makes one, and the traced writes that may reach it.
  std::vector<uint32_t> starts_;
  std::vector<std::optional<uint32_t>> variables_;
  std::vector<Writes> writes_;
  PointerSplitter splitter_;
  std::vector<Value> accesses_;
  std::vector<Value> variable_accesses_;
  /// The PointerSpace bits of the accesses that are not traced.
  uint8_t untraced_spaces_ = 0;
  bool has_untraced_write_ = false;
  /// One of the private regions that an untraced pointer may reach, which all share a variable.
  std::optional<uint32_t> escaped_;
};

}  // namespace

void lower_pointers(Shader& shader, const Target& target) {
  if (shader.regions.empty()) return;
  PrivateAddresses addresses{std::vector<uint32_t>(shader.regions.size())};
  promote_variables(shader, target);
  for (uint32_t round = 1; !shader.regions.empty(); ++round) {
    PointerLowering lowering(shader, addresses);
    if (round == kMaxRounds || !lowering.lower_traced_regions()) {
      lowering.lower_everything();
      shader.regions.clear();
    }
    // Folding makes more offsets constant, and shows which image or sampler a handle names.
    promote_variables(shader, target);
    simplify(shader, target);
  }
}

}  // namespace genvk::ir
