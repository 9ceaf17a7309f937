#pragma once

#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gen_ir/builder.h"
#include "spirv_frontend/flow_graph.h"
#include "spirv_frontend/limits.h"
#include "spirv_frontend/module.h"
#include "spirv_frontend/reach.h"
#include "spirv_frontend/structurizer.h"
#include "spirv_frontend/translate.h"
#include "spirv_frontend/types.h"

namespace genvk::spirv {

using ir::Op;
using ir::Value;
using Scalars = std::span<const Value>;

/// What a pointer points into, and what its scalars mean there.
enum class Space : uint8_t {
  /// Nothing is known but its type, since it came from a phi, a select or memory.
  Unknown,
  Buffer,         // (descriptor, offset)
  Global,         // (address)
  Shared,         // (0, offset), like the next four
  PushConstants,  //
  Table,          // The shader's constant data.
  Variable,       // Origin::number is the IR variable.
  BuiltIn,        // Origin::number is the spv::BuiltIn.
  Descriptors,    // (0, element); Origin::number is the variable's id.
  Texel,          // (descriptor, coordinates...)
};

/// What is known about a pointer, or about an image or sampler that was loaded through one, at
/// compile time. Access chains, copies and calls pass it on.
struct Origin {
  /// Unlike the pointer type's own pointee, it knows the layout of a matrix.
  const Type* pointee = nullptr;
  Space space = Space::Unknown;
  bool is_volatile = false;
  bool is_non_writable = false;
  bool is_restrict = false;
  uint32_t number = 0;
  /// The variable of a sampled image's sampler.
  Id sampler = 0;
  /// The push constants that it can reach, once its offset is not a constant.
  uint16_t reach_start = 0;
  uint16_t reach_size = 0;
};

struct MemoryValue;

/// The value of a SPIR-V id.
struct Object {
  const Type* type = nullptr;
  Scalars scalars;
  Origin origin;
  /// Set for a large value that lies in memory, which then has no scalars: see aggregates.h.
  MemoryValue* memory = nullptr;

  Value operator[](uint32_t index) const { return scalars[index]; }
  uint32_t size() const { return scalars.size(); }
};

/// A place in both programs: in the SPIR-V's dominator tree, and in the IR.
struct Place {
  Tree::Node block = Tree::kRoot;
  Structurizer::Point point;
};

/// When each memory was last written, counted in the writes that have been translated.
class WriteClock {
 public:
  uint64_t now() const { return now_; }
  uint64_t latest(const Origin& origin) const;
  void note(const Origin& origin);
  /// After a barrier or an atomic, other invocations may have written to what they share.
  void note_synchronization() { shared_ = buffers_ = ++now_; }

 private:
  uint64_t now_ = 0;
  uint64_t shared_ = 0;
  /// Images count too, since one may lie in a buffer's memory.
  uint64_t buffers_ = 0;
  std::vector<uint64_t> variables_;
};

/// The state of one translation, which every instruction's handler shares. Its accessors check
/// what they return, so that a handler which asks for what it needs has validated its operands.
class Context {
 public:
  Context(const Module& module, const Reach& reach, const Options& options, ir::Shader& shader);

  const Module& module;
  const Reach& reach;
  const Options& options;
  ir::Shader& shader;
  ir::Builder builder;
  Structurizer flow;

  /// The instruction that an error names.
  const Instruction* instruction = nullptr;
  Tree dominators;
  Tree::Node block = Tree::kRoot;
  std::vector<Id> call_stack;
  std::unordered_map<Id, FlowGraph> flow_graphs;

  /// For each variable that only ever holds one constant, that constant.
  std::unordered_map<Id, Id> table_contents;
  /// For the scalars of each table, by where they start and their type, its offset in the data.
  std::map<std::pair<const Value*, uint64_t>, uint32_t> table_offsets;
  Layout shared_layout = kPacked;
  /// Whether each shared variable can start on a dword without passing the limit.
  bool pads_shared_variables = true;
  /// The end of the last shared variable, before any padding.
  uint32_t shared_end = 0;
  bool zeroes_shared_memory = false;
  WriteClock writes;

  /// Counts steps of work, so that no module takes long or takes much memory.
  void spend(uint64_t steps) {
    work_ += steps;
    require_within(work_, limit::kWork, "steps of inlining calls and splitting composites");
    require_within(shader.function.value_bound(), limit::kIrValues, "instructions after inlining");
  }

  /// Memory that lasts as long as the context.
  template <typename T = Value>
  std::span<T> allocate(uint32_t count) {
    require_within(count, limit::kScalarsInValue, "scalars in one value");
    spend(count * sizeof(T) / sizeof(Value));
    T* first = static_cast<T*>(arena_.allocate(count * sizeof(T) + 1, alignof(T)));
    std::uninitialized_default_construct_n(first, count);
    return {first, count};
  }
  Type& keep(const Type& type) { return allocate<Type>(1)[0] = type; }
  Scalars keep(std::initializer_list<Value> values);

  /// The scalars `make(0)` to `make(count - 1)`.
  template <typename Make>
  Scalars generate(uint32_t count, const Make& make) {
    const std::span<Value> values = allocate(count);
    for (uint32_t i = 0; i < count; ++i) values[i] = make(i);
    return values;
  }

  const Type& type(Id id) const;
  /// The type of a result that must be a scalar or a vector of that kind of number.
  const Type& type(Id id, Kind number) const;
  void define_type(Id id, const Type& type);

  /// Any value, even a large one in memory.
  Object value(Id id);
  Object value(Id id, const Type& expected);
  /// A value that is a list of scalars.
  Object object(Id id);
  Object object(Id id, const Type& expected);
  /// The value as the end of an earlier block sees it, for a phi.
  Object object_at(Id id, const Place& place, ir::Builder& builder_there);
  /// A scalar or a vector of that kind of number, of `count` components unless that is 0.
  Object numbers(Id id, Kind number, uint32_t count = 0);
  Value scalar(Id id, Kind number) { return numbers(id, number, 1)[0]; }
  /// An integer scalar of any width, as an unsigned B32.
  Value dword(Id id);
  /// The value of an integer constant.
  uint64_t constant(Id id);

  void define(Id id, const Object& object) { define(id, object, flow.here()); }
  /// For an object whose scalars were made at an earlier point.
  void define(Id id, const Object& object, Structurizer::Point point);
  bool is_defined_in_this_block(Id id) const {
    return entries_[module.index_of(id)].place.block == block;
  }
  /// Defines an instruction's result, and checks the scalars against its type.
  void define(const Instruction& result, Scalars scalars);
  void define(const Instruction& result, Value scalar) { define(result, keep({scalar})); }
  template <typename Make>
  void define_each(const Instruction& result, const Make& make) {
    define(result, generate(type(result.type).scalars, make));
  }

  Place here() const { return {block, flow.here()}; }
  ir::Type type_of(Value value) const { return shader.function[value].type; }
  std::optional<uint64_t> as_constant(Value value) const {
    return shader.function.as_constant(value);
  }

  /// Makes an IR variable that holds a `type`.
  uint32_t add_variable(const Type& type);
  /// The same for one whose contents need not outlast an iteration of the loop around `region`.
  uint32_t add_local_variable(const Type& type, Structurizer::Region region);
  /// An instruction that marks the current place, until finish().
  Value add_placeholder();
  /// Removes the placeholders, and discards each local variable at the start of its loop.
  void finish();

 private:
  static constexpr uint32_t kNoVariable = ~0U;

  struct Entry {
    Type* declared_type = nullptr;
    Object object;
    Place place;
    /// The variable that takes the object to where its definition no longer dominates.
    uint32_t carrier = kNoVariable;
  };

  Object carry(Entry& entry, ir::Builder& builder_there);

  std::pmr::monotonic_buffer_resource arena_;
  /// One for each of the module's instructions.
  std::vector<Entry> entries_;
  uint64_t work_ = 0;
  std::vector<Value> placeholders_;
  /// Each is a Loop and a variable.
  std::vector<std::pair<Value, uint32_t>> discards_;
};

}  // namespace genvk::spirv
