// Translates the declarations of a Kernel module.
//
// Local and constant variables have constant addresses (abi/opencl_kernel.h), so a pointer to one
// is a literal, and can be part of another constant. After linking, that constant may come before
// the variable. So there are two sweeps. The first translates the types and the plain constants,
// and gives each variable its address. The second translates the constants that depend on
// addresses, and then the variables get their contents.

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_set>

#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/memory/kernel_built_ins.h"
#include "spirv_frontend/module/linkage.h"
#include "spirv_frontend/module/operands.h"
#include "spirv_frontend/ops/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
using Storage = spv::StorageClass;

/// An Alignment decoration counts up to this many bytes.
constexpr uint32_t kMaxAlignment = 4096;

class Declarations {
 public:
  explicit Declarations(Context& context) : context_(context) {}

  void run() {
    std::vector<const Instruction*> deferred;
    for (const Instruction& in : module_.declarations()) {
      context_.instruction = &in;
      const bool is_forward = in.op == OpTypeForwardPointer;
      if (!context_.uses.contains(is_forward ? module_.definition(in[0]) : in)) continue;
      if (in.op == OpVariable) {
        context_.define(in.result, make_variable(in));
      } else if (depends_on_address(in)) {
        deferred.push_back(&in);
        deferred_ids_.insert(in.result);
      } else {
        translate(in);
      }
    }
    for (const Instruction* in : deferred) translate(*(context_.instruction = in));
    for (const Instruction* variable : constants_) fill(*(context_.instruction = variable));
  }

 private:
  bool depends_on_address(const Instruction& in) const {
    if (in.op != OpSpecConstantOp && in.op != OpConstantComposite &&
        in.op != OpSpecConstantComposite)
      return false;
    const IdOperands ids(module_, in);
    for (uint32_t i = 0; i < in.size(); ++i) {
      if (!ids.contains(i)) continue;
      if (module_.definition(in[i]).op == OpVariable || deferred_ids_.contains(in[i])) return true;
    }
    return false;
  }

  void translate(const Instruction& in) {
    if (in.op == OpExtInstImport) return;
    if (in.op == OpConstantSampler) return define_sampler(in);
    require(translate_type(context_, in) || translate_constant(context_, in),
            "it is not supported outside a function");
  }

  void define_sampler(const Instruction& in) {
    namespace bits = abi::sampler_bits;
    require(context_.type(in.type).kind == Kind::Sampler, "its result has the wrong type");
    require(in[0] <= bits::kMirroredRepeat / 2, "its addressing mode is unknown");
    const uint32_t state = in[0] * 2 | (in[1] != 0 ? bits::kNormalized : 0) |
                           (in[2] != 0 ? bits::kLinear : bits::kNearest);
    context_.define(in, b_.u32(make_handle(abi::opencl_set::kLiteralSampler + state, 0)));
  }

  Object make_variable(const Instruction& variable) {
    const Type& type = context_.type(variable.type);
    require(type.kind == Kind::Pointer && type.storage == static_cast<Storage>(variable[0]) &&
                type.element != nullptr,
            "a variable's type must be a pointer of its storage class");
    const Decorations& decorations = module_.decorations(variable.result);
    const uint32_t bytes = type.element->size[kExplicit];
    const uint32_t alignment = std::max<uint32_t>(
        type.element->c_alignment, std::bit_floor(std::min(decorations.alignment, kMaxAlignment)));
    switch (type.storage) {
      case Storage::Input: return make_built_in(type, decorations);
      case Storage::Workgroup:
        require(variable.size() == 1 || module_.definition(variable[1]).op == OpUndef,
                "local memory cannot have an initializer");
        // Bytes and words can be read together only if they start at a dword.
        return {&type, context_.keep({add_local_memory(context_, bytes,
                                                       std::max(alignment, bytes < 4 ? 1U : 4U))})};
      case Storage::CrossWorkgroup:
        require(decorations.has(spv::Decoration::Constant),
                "global variables at program scope are not supported");
        [[fallthrough]];
      case Storage::UniformConstant:
        if (variable.size() == 1) {
          fail("{} is used but not defined", name_for_message(module_, variable.result));
        }
        constants_.push_back(&variable);
        return {&type,
                context_.keep({add_constant_memory(bytes, alignment)}),
                {.is_non_writable = true, .is_restrict = true}};
      default: fail("storage class {} is not supported", name_of(type.storage));
    }
  }

  Object make_built_in(const Type& type, const Decorations& decorations) {
    require(decorations.has(spv::Decoration::BuiltIn), "a kernel's inputs are built-ins");
    const auto built_in = static_cast<spv::BuiltIn>(decorations.built_in);
    if (type.element->scalars != kernel_built_in_size(built_in) ||
        !type.element->holds(Kind::Int)) {
      fail("built-in {} has the wrong type", name_of(built_in));
    }
    return {&type,
            context_.keep({b_.u32(0), b_.u32(0)}),
            {.pointee = type.element, .space = Space::BuiltIn, .id = decorations.built_in}};
  }

  /// A private copy may be read in place of the constant, so that is aligned at least to a dword.
  Value add_constant_memory(uint32_t bytes, uint32_t alignment) {
    const uint32_t offset = align_up(data_.size(), std::max(alignment, 4U));
    require_within(uint64_t{offset} + bytes, limit::kConstantDataBytes, "bytes of constant data");
    data_.resize(align_up(offset + std::max(bytes, 1U), 4));
    return b_.constant(context_.kernel->pointer_type, abi::address::kConstantData + offset);
  }

  void fill(const Instruction& variable) {
    const Object pointer = context_.object(variable.result);
    const Object contents = context_.object(variable[1], *pointer.type->element);
    const uint64_t start = *context_.as_constant(pointer[0]) - abi::address::kConstantData;
    const std::span<const Leaf> leaves = context_.leaves_of(*pointer.type->element, kExplicit);
    for (uint32_t i = 0; i < leaves.size(); ++i) {
      const uint64_t bits = context_.as_constant(contents[i]).value_or(0);
      std::memcpy(&data_[start + leaves[i].offset], &bits, ir::size_in_bytes(leaves[i].type));
    }
  }

  Context& context_;
  const Module& module_ = context_.module;
  ir::Builder& b_ = context_.builder;
  std::vector<uint8_t>& data_ = context_.shader.interface.constant_data;
  std::unordered_set<Id> deferred_ids_;
  /// The variables that lie in the constant data.
  std::vector<const Instruction*> constants_;
};

}  // namespace

void translate_kernel_declarations(Context& context) { Declarations(context).run(); }

Value add_local_memory(Context& context, uint32_t bytes, uint32_t alignment) {
  const uint32_t offset = align_up(context.shared_end, alignment);
  require_within(uint64_t{offset} + bytes, limit::kSharedBytes, "bytes of local memory");
  context.shared_end = offset + bytes;
  context.shader.interface.shared_bytes = align_up(context.shared_end, 4);
  return context.builder.constant(context.kernel->pointer_type,
                                  abi::address::kLocalMemory + offset);
}

}  // namespace genvk::spirv
