// Gives each variable its memory or its descriptor.

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "spirv_frontend/aggregates.h"
#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
using Storage = spv::StorageClass;

/// Lets a load of four dwords stay within one 16-byte unit.
constexpr uint32_t kTableAlignment = 16;

Storage storage_of(const Instruction& variable) { return static_cast<Storage>(variable[0]); }

/// Finds the private variables that only ever hold one constant: by an initializer, or by a single
/// store, which is how glslang indexes a constant array. A read before that store is undefined, so
/// it may see the constant too.
class TableFinder {
 public:
  explicit TableFinder(Context& context) : context_(context), module_(context.module) {}

  void visit(const Instruction& in) {
    if (tables().empty() && in.op != OpVariable) return;
    switch (in.op) {
      case OpVariable: return visit_variable(in);
      case OpAccessChain:
      case OpInBoundsAccessChain:
        if (const Id root = root_of(in[0]); tables().contains(root)) roots_[in.result] = root;
        return;
      case OpStore: return visit_store(in[0], in[1]);
      case OpCopyMemory: return rule_out(in[0]);
      case OpExtInst:
        if (in[1] == GLSLstd450Modf || in[1] == GLSLstd450Frexp) rule_out(in[3]);
        return;
      case OpFunctionCall:
      case OpReturnValue:
      case OpPhi:
      case OpSelect:
      case OpCopyObject:
      case OpPtrAccessChain:
        for (const Id operand : in.operands) rule_out(operand);
        return;
      default: return;
    }
  }

  void finish() {
    std::erase_if(tables(), [](const auto& table) { return table.second == kNotYetStored; });
  }

 private:
  static constexpr Id kNotYetStored = 0;

  std::unordered_map<Id, Id>& tables() { return context_.table_contents; }

  Id root_of(Id pointer) const {
    const auto found = roots_.find(pointer);
    return found != roots_.end() ? found->second : pointer;
  }

  void rule_out(Id pointer) { tables().erase(root_of(pointer)); }

  bool is_constant(Id id) const {
    const spv::Op op = module_.definition(id).op;
    return op == OpConstantComposite || op == OpSpecConstantComposite || op == OpConstantNull;
  }

  void visit_variable(const Instruction& variable) {
    if (storage_of(variable) != Storage::Private && storage_of(variable) != Storage::Function)
      return;
    const Type* pointee = context_.type(variable.type).element;
    if (pointee == nullptr || pointee->number != Kind::Void || !pointee->is_plain_data) return;
    if (variable.size() == 1) {
      tables()[variable.result] = kNotYetStored;
    } else if (is_constant(variable[1])) {
      tables()[variable.result] = variable[1];
    }
  }

  void visit_store(Id pointer, Id value) {
    rule_out(value);
    const auto table = tables().find(pointer);
    if (table != tables().end() && is_constant(value) &&
        (table->second == kNotYetStored || table->second == value)) {
      table->second = value;
    } else {
      rule_out(pointer);
    }
  }

  Context& context_;
  const Module& module_;
  std::unordered_map<Id, Id> roots_;
};

/// Makes the pointer that one OpVariable defines.
class VariableMaker {
 public:
  VariableMaker(Context& context, const Instruction& variable, ir::Builder& at)
      : context_(context),
        at_(at),
        variable_(variable),
        decorations_(context.module.decorations(variable.result)),
        type_(context.type(variable.type)) {
    require(type_.kind == Kind::Pointer && type_.storage == storage_of(variable),
            "a variable's type must be a pointer of its storage class");
  }

  Object make() {
    switch (type_.storage) {
      case Storage::Function:
      case Storage::Private: return make_private();
      case Storage::Workgroup: return make_shared();
      case Storage::Input: return make_built_in();
      case Storage::PushConstant: return pointer(Space::PushConstants);
      case Storage::Uniform:
      case Storage::StorageBuffer:
      case Storage::UniformConstant: return make_resource();
      default: fail("storage class {} is not supported", name_of(type_.storage));
    }
  }

 private:
  const Type& pointee() const { return *type_.element; }
  bool has_initializer() const { return variable_.size() > 1; }

  Object pointer(Space space, uint32_t number = 0, uint32_t offset = 0) const {
    using enum spv::Decoration;
    return {&type_,
            context_.keep({at_.u32(0), at_.u32(offset)}),
            {.pointee = &pointee(),
             .space = space,
             .is_volatile = decorations_.has(Volatile) || decorations_.has(Coherent),
             .is_non_writable = decorations_.has(NonWritable),
             .is_restrict = decorations_.has(Restrict),
             .number = number}};
  }

  Object make_private() {
    if (const auto table = context_.table_contents.find(variable_.result);
        table != context_.table_contents.end()) {
      const Object contents = context_.object(table->second, pointee());
      return pointer(Space::Table, 0, place_table(context_, contents));
    }
    const Place place = type_.storage == Storage::Function ? context_.here() : Place{};
    const uint32_t variable = context_.add_local_variable(pointee(), place.point.region);
    if (has_initializer()) {
      // Chains of globals that start as pointers to one another would recurse without bound.
      const Instruction& source = context_.module.definition(variable_[1]);
      require(type_.storage == Storage::Function || source.op != OpVariable ||
                  static_cast<Storage>(source[0]) != Storage::Private,
              "a global variable's initializer must not be a private variable");
      const Object initial = context_.object_at(variable_[1], place, at_);
      require(initial.type->matches(pointee()), "a variable's initializer has the wrong type");
      store_variable(context_, at_, place.point.region, variable, initial);
    }
    return pointer(Space::Variable, variable);
  }

  Object make_shared() {
    uint32_t& end = context_.shared_end;
    const uint32_t size = pointee().size[context_.shared_layout];
    const uint32_t alignment =
        std::max<uint32_t>(pointee().alignment, context_.pads_shared_variables ? 4 : 1);
    // Blocks with an explicit layout all overlay each other.
    const uint32_t offset = context_.shared_layout == kExplicit ? 0 : align_up(end, alignment);
    require_within(uint64_t{offset} + size, limit::kSharedBytes, "bytes of shared memory");
    end = std::max(end, offset + size);
    context_.shader.interface.shared_bytes = align_up(end, 4);
    context_.zeroes_shared_memory |= has_initializer();
    return pointer(Space::Shared, 0, offset);
  }

  Object make_built_in() const {
    require(decorations_.has(spv::Decoration::BuiltIn), "a compute shader's inputs are built-ins");
    const auto built_in = static_cast<spv::BuiltIn>(decorations_.built_in);
    if (pointee().scalars != built_in_size(built_in) || !pointee().holds(Kind::Int) ||
        pointee().scalar != ir::Type::B32) {
      fail("built-in {} has the wrong type", name_of(built_in));
    }
    return pointer(Space::BuiltIn, decorations_.built_in);
  }

  ir::ResourceKind resource_kind(const Type& element) const {
    if (type_.storage == Storage::UniformConstant) {
      if (element.kind == Kind::Sampler) return ir::ResourceKind::Sampler;
      require(element.kind == Kind::Image || element.kind == Kind::SampledImage,
              "a UniformConstant variable must be an image or a sampler");
      return element.image.is_storage ? ir::ResourceKind::StorageImage
                                      : ir::ResourceKind::SampledImage;
    }
    require(element.kind == Kind::Struct, "a buffer must be a struct");
    const bool is_storage = type_.storage == Storage::StorageBuffer || element.is_buffer_block;
    return is_storage ? ir::ResourceKind::StorageBuffer : ir::ResourceKind::UniformBuffer;
  }

  uint32_t length_from_layout() const {
    for (const BindingLength& length : context_.options.binding_lengths) {
      if (length.set == decorations_.set && length.binding == decorations_.binding) {
        return length.count;
      }
    }
    return 0;
  }

  void add_resource(ir::ResourceKind kind, uint32_t count) const {
    std::vector<ir::Resource>& resources = context_.shader.resources;
    context_.spend(resources.size());
    for (ir::Resource& known : resources) {
      if (known.set != decorations_.set || known.binding != decorations_.binding) continue;
      // A combined image sampler may be declared as an image and as a sampler.
      if (known.kind == ir::ResourceKind::Sampler && kind == ir::ResourceKind::SampledImage)
        known.kind = kind;
      const bool is_sampler_of_known =
          kind == ir::ResourceKind::Sampler && known.kind == ir::ResourceKind::SampledImage;
      if (known.kind != kind && !is_sampler_of_known) {
        fail("set {} binding {} is used as two kinds of descriptor", known.set, known.binding);
      }
      known.count = known.count == 0 || count == 0 ? 0 : std::max(known.count, count);
      return;
    }
    require_within(resources.size() + 1, limit::kBindings, "bindings");
    resources.push_back({kind, decorations_.set, decorations_.binding, count});
  }

  Object make_resource() {
    const Type* element = &pointee();
    while (element->is_array()) element = element->element;
    const ir::ResourceKind kind = resource_kind(*element);
    add_resource(kind, pointee().kind == Kind::RuntimeArray ? length_from_layout()
                                                            : descriptors_in(pointee()));
    Object result = pointer(Space::Descriptors, variable_.result);
    if (kind == ir::ResourceKind::UniformBuffer) {
      result.origin.is_non_writable = result.origin.is_restrict = true;
    }
    return enter_buffer(context_, at_, result);
  }

  Context& context_;
  ir::Builder& at_;
  const Instruction& variable_;
  const Decorations& decorations_;
  const Type& type_;
};

/// What a Workgroup variable holds. Nothing for any other instruction.
const Type* shared_type(const Context& context, const Instruction& instruction) {
  if (instruction.op != OpVariable || storage_of(instruction) != Storage::Workgroup) return nullptr;
  return context.type(instruction.type).element;
}

}  // namespace

void survey_variables(Context& context) {
  TableFinder finder(context);
  uint64_t padded_shared_bytes = 0;
  bool has_initialized_block = false;
  for (const Instruction& instruction : context.module.instructions()) {
    const bool is_reached = context.reach.contains(instruction);
    if (!is_reached && context.module.entry_points().size() > 1) continue;
    context.instruction = &instruction;
    const Type* shared = shared_type(context, instruction);
    has_initialized_block |= shared != nullptr && shared->is_block && instruction.size() > 1;
    if (!is_reached) continue;
    finder.visit(instruction);
    if (shared == nullptr) continue;
    padded_shared_bytes += align_up(shared->size[kPacked], 8);
    if (shared->is_block) context.shared_layout = kExplicit;
  }
  // Even if no code names the block, its initializer clears the blocks that it overlays.
  context.zeroes_shared_memory = has_initialized_block && context.shared_layout == kExplicit;
  context.pads_shared_variables = padded_shared_bytes <= limit::kSharedBytes;
  finder.finish();
}

uint32_t place_table(Context& context, const Object& contents) {
  const Type& type = *contents.type;
  std::vector<uint8_t>& data = context.shader.interface.constant_data;
  const auto [place, is_new] = context.table_offsets.try_emplace(
      {contents.scalars.data(), type.shape}, align_up(data.size(), kTableAlignment));
  if (!is_new) return place->second;

  const uint64_t end = uint64_t{place->second} + type.size[kPacked];
  require_within(end, limit::kConstantDataBytes, "bytes of constant tables");
  data.resize(align_up(end, 4));
  const std::span<const Leaf> leaves = leaves_of(context, type, kPacked);
  for (uint32_t i = 0; i < leaves.size(); ++i) {
    const uint64_t bits = context.as_constant(contents[i]).value_or(0);
    std::memcpy(&data[place->second + leaves[i].offset], &bits, ir::size_in_bytes(leaves[i].type));
  }
  return place->second;
}

Object translate_global_variable(Context& context, const Instruction& instruction) {
  const Instruction* user = std::exchange(context.instruction, &instruction);
  require(storage_of(instruction) != Storage::Function, "it lies outside any function");
  ir::Builder at_start = context.flow.builder_at({});
  const Object pointer = VariableMaker(context, instruction, at_start).make();
  context.instruction = user;
  return pointer;
}

void translate_local_variable(Context& context, const Instruction& instruction) {
  require(storage_of(instruction) == Storage::Function, "its storage class must be Function");
  context.define(instruction.result, VariableMaker(context, instruction, context.builder).make());
}

/// Every invocation clears each n-th dword, before anything else runs.
void zero_shared_memory(Context& context) {
  const ir::Interface& interface = context.shader.interface;
  const auto [x, y, z] = interface.local_size;
  const uint32_t cursor = context.shader.variables.size();
  context.shader.variables.push_back({.size = 4});

  ir::Builder b = context.flow.builder_at({});
  const auto set_cursor = [&](Value offset) {
    b.emit(Op::StoreVariable, ir::Type::Void, {b.u32(0), offset}, cursor);
  };
  set_cursor(b(Op::IMul, b.emit(Op::LocalIndex, ir::Type::B32), b.u32(4)));
  b.emit(Op::Loop, ir::Type::Void);
  const Value offset = b.emit(Op::LoadVariable, ir::Type::B32, {b.u32(0)}, cursor);
  b.emit(Op::BreakIf, ir::Type::Void, {b(Op::UGe, offset, b.u32(interface.shared_bytes))});
  b.emit(Op::StoreShared, ir::Type::Void, {offset, b.u32(0)});
  set_cursor(b(Op::IAdd, offset, b.u32(x * y * z * 4)));
  b.emit(Op::EndLoop, ir::Type::Void);
  b.emit(Op::MemoryBarrier, ir::Type::Void, {}, ir::kSharedMemory);
  b.emit(Op::ControlBarrier, ir::Type::Void);
}

}  // namespace genvk::spirv
