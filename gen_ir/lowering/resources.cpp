// A descriptor becomes an index into the binding table. Only what the shader can reach gets an
// entry: one for a constant index, and the whole array, in order, for a run-time index.

#include <fmt/format.h>

#include <algorithm>

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/bindless.h"
#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

class ResourceLowering {
 public:
  explicit ResourceLowering(Shader& shader)
      : shader_(shader),
        function_(shader.function),
        table_(shader.interface.binding_table),
        builder_(function_) {}

  void run() {
    std::vector<Value> pending;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (is_descriptor(op) && !function_.is_constant(function_.operand(value, 0))) {
        lower_indexed_descriptor(value);
      } else if (is_descriptor(op) || op == Op::LoadConstant || op == Op::BufferSize) {
        pending.push_back(value);
      }
    }
    bool reads_constant_data = false;
    for (Value value : pending) {
      if (is_descriptor(function_.op(value))) lower_fixed_descriptor(value);
      if (function_.op(value) != Op::LoadConstant) continue;
      lower_constant_load(value);
      reads_constant_data = true;
    }
    for (Value value : pending) {
      if (function_.op(value) == Op::BufferSize) lower_size(value);
    }
    if (!reads_constant_data) shader_.interface.constant_data.clear();
  }

 private:
  uint32_t entry_for(const Surface& surface) {
    const bool is_sampler = surface.kind == ResourceKind::Sampler;
    std::vector<Surface>& table = is_sampler ? shader_.interface.sampler_table : table_;
    const auto found = std::find(table.begin(), table.end(), surface);
    if (found != table.end()) return static_cast<uint32_t>(found - table.begin());
    if (table.size() == (is_sampler ? kMaxSamplers : kMaxSurfaces)) {
      throw CompileError(fmt::format(
          "the shader uses more than {} {} (at set {}, binding {}, element {})", table.size(),
          is_sampler ? "samplers" : "descriptors", surface.set, surface.binding, surface.element));
    }
    table.push_back(surface);
    return static_cast<uint32_t>(table.size() - 1);
  }

  uint32_t entry_for(Value descriptor, uint32_t element) {
    const Resource& resource = resource_of(shader_, descriptor);
    const Op op = function_.op(descriptor);
    return entry_for({op == Op::SamplerDescriptor ? ResourceKind::Sampler : resource.kind,
                      resource.set, resource.binding, element, op == Op::RawDescriptor});
  }

  void lower_indexed_descriptor(Value descriptor) {
    const Resource& resource = resource_of(shader_, descriptor);
    if (resource.count == 0) {
      throw CompileError(
          fmt::format("the descriptor array at set {}, binding {} has no known length",
                      resource.set, resource.binding));
    }
    const uint32_t first = entry_for(descriptor, 0);
    for (uint32_t element = 1; element < resource.count; ++element) entry_for(descriptor, element);
    Builder& b = builder_;
    b.stand_in_for(descriptor);
    // Indices past the table name shared and stateless memory, so a wild one must not get there.
    const Value index = b(Op::UMin, function_.operand(descriptor, 0), b.u32(resource.count - 1));
    function_.replace(descriptor, b(Op::IAdd, index, b.u32(first)));
  }

  void lower_fixed_descriptor(Value descriptor) {
    const Resource& resource = resource_of(shader_, descriptor);
    const auto element =
        static_cast<uint32_t>(function_[function_.operand(descriptor, 0)].immediate);
    const uint32_t entry = entry_for(descriptor, std::min(element, resource.count - 1));
    function_.replace(descriptor, builder_.u32(entry));
  }

  void lower_constant_load(Value load) {
    const std::array operands{builder_.u32(entry_for({.kind = ResourceKind::ConstantData})),
                              function_.operand(load, 0)};
    function_[load].op = Op::LoadBuffer;
    function_[load].flags |= kReadOnly;
    function_.set_operands(load, operands);
  }

  void lower_size(Value size) {
    Builder& b = builder_;
    b.stand_in_for(size);
    const Value relative = b(Op::Shl, function_.operand(size, 0), b.u32(2));
    const Value offset = b(Op::IAdd, relative, b.u32(argument::kSurfaceSizes));
    const uint64_t reach = uint64_t{argument::kSurfaceSizes} << 32 | 4 * table_.size();
    function_.replace(size, b.emit(Op::LoadArgument, Type::B32, {offset}, reach));
  }

  Shader& shader_;
  Function& function_;
  std::vector<Surface>& table_;
  Builder builder_;
};

/// A choice between two fixed descriptors becomes an access for each. False for any other.
bool branch_on_descriptor(Function& function, Value access, uint32_t operand) {
  const Value choice = function.operand(access, operand);
  if (function.op(choice) != Op::Select || !function.is_constant(function.operand(choice, 1)) ||
      !function.is_constant(function.operand(choice, 2)) ||
      descriptor_operands(function.op(access)) != 1) {
    return false;
  }
  Builder b(function);
  b.stand_in_for(access);
  const Instruction instruction = function[access];
  const uint32_t count = instruction.type == Type::Void ? 0 : instruction.components;
  std::vector<Value> operands(function.operands(access).begin(), function.operands(access).end());
  std::array<std::array<Value, 4>, 2> results;
  b.emit(Op::If, Type::Void, {function.operand(choice, 0)});
  for (const uint32_t arm : {0, 1}) {
    operands[operand] = function.operand(choice, 1 + arm);
    const Value copy = b.emit(instruction, operands);
    for (uint32_t i = 0; i < count; ++i) results[arm][i] = component(b, copy, i);
    b.emit(arm == 0 ? Op::Else : Op::EndIf, Type::Void);
  }
  if (!function.has_uses(access)) {
    function.erase(access);
    return true;
  }
  for (uint32_t i = 0; i < count; ++i)
    results[0][i] = b.emit(Op::Phi, instruction.type, {results[0][i], results[1][i]});
  replace_components(function, access, results[0]);
  return true;
}

/// Each iteration serves the lanes that agree with the first one still waiting.
void loop_over_descriptors(Function& function, Value access, uint32_t operand) {
  Builder b(function);
  b.stand_in_for(access);
  const Value descriptor = function.operand(access, operand);
  b.emit(Op::Loop, Type::Void, {}, static_cast<uint64_t>(UnrollHint::DontUnroll));
  const Value lane = b(Op::FindLsb, b.emit(Op::Ballot, Type::B32, {b.boolean(true)}));
  const Value chosen = b(Op::Shuffle, descriptor, lane);
  b.emit(Op::If, Type::Void, {b(Op::IEq, descriptor, chosen)});
  function.set_operand(access, operand, chosen);

  b.set_position(function.next(access));
  const Value leave = b.emit(Op::BreakIf, Type::Void, {b.boolean(true)});
  for (Op marker : {Op::Else, Op::EndIf, Op::EndLoop}) b.emit(marker, Type::Void);
  if (function[access].components == 1) return;
  for (Use use : function.uses(access)) function.move_before(use.user, leave);
}

}  // namespace

const Resource& resource_of(const Shader& shader, Value descriptor) {
  const uint64_t key = shader.function[descriptor].immediate;
  for (const Resource& resource : shader.resources) {
    if ((uint64_t{resource.set} << 32 | resource.binding) == key) return resource;
  }
  throw CompileError(
      fmt::format("set {}, binding {} is used but not declared", key >> 32, key & 0xffffffff));
}

void lower_resources(Shader& shader, const Target& /*target*/) {
  lower_bindless_descriptors(shader);
  ResourceLowering(shader).run();
}

void lower_varying_descriptors(Shader& shader, const Target& /*target*/) {
  Function& function = shader.function;
  std::vector<Use> descriptors;
  for (Value value : function) {
    for (uint32_t i = 0; i < descriptor_operands(function.op(value)); ++i) {
      if (!function.is_constant(function.operand(value, i))) descriptors.push_back({value, i});
    }
  }
  if (descriptors.empty()) return;
  const Uniformity uniformity(function);
  std::erase_if(descriptors, [&](Use use) {
    return uniformity.is_uniform_at(function.operand(use.user, use.index), use.user);
  });
  for (Use use : descriptors) {
    if (!branch_on_descriptor(function, use.user, use.index))
      loop_over_descriptors(function, use.user, use.index);
  }
}

}  // namespace genvk::ir
