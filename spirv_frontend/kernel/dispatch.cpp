// Takes the instructions that mean something else in a Kernel module, or that only it has.

#include <spirv/unified1/OpenCL.std.h>

#include <algorithm>

#include "spirv_frontend/extended/opencl_std.h"
#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/math/division.h"
#include "spirv_frontend/memory/physical.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

void translate_extended_in_kernel(Context& context, const Instruction& in) {
  const std::string_view set = context.module.definition(in[0]).string(0);
  if (set != "OpenCL.std") fail("the instruction set \"{}\" is not supported in a kernel", set);
  if (in[1] == OpenCLLIB::Printf) return translate_printf(context, in);
  // A prefetch is only a hint.
  if (in[1] != OpenCLLIB::Prefetch) translate_opencl_std({context, in});
}

/// Returns false where the IR's own division will do.
bool translate_division(Context& context, const Instruction& in) {
  using enum spv::FPFastMathModeMask;
  const uint32_t mode = context.module.decorations(in.result).fast_math_mode;
  if (context.kernel->options.relaxed_math || has_any(mode, AllowRecip, Fast)) return false;
  ir::Builder& b = context.builder;
  const Type& type = context.type(in.type, Kind::Float);
  const Object x = context.object(in[0], type);
  const Object y = context.object(in[1], type);
  context.define_each(in, [&](uint32_t i) { return divide_in_full_range({b, x[i]}, {b, y[i]}); });
  return true;
}

/// get_global_id() and its like index a built-in by their argument. Past the last dimension they
/// give 0, or 1 for a size. Returns false for any other vector.
bool extract_from_built_in(Context& context, const Instruction& in) {
  using enum spv::BuiltIn;
  const Object vector = context.object(in[0]);
  if (vector.origin.space != Space::BuiltIn || !vector.type->holds(Kind::Int)) return false;
  const auto built_in = static_cast<spv::BuiltIn>(vector.origin.id);
  const bool is_size = built_in == GlobalSize || built_in == WorkgroupSize ||
                       built_in == EnqueuedWorkgroupSize || built_in == NumWorkgroups;
  ir::Builder& b = context.builder;
  const Value index = context.dword(in[1]);
  const Value inside = pick(b, vector.scalars, index);
  context.define(in, b(Op::Select, b(Op::ULt, index, b.u32(vector.size())), inside,
                       integer_like(b, inside, is_size ? 1 : 0)));
  return true;
}

/// LLVM's optimizer casts between a vector of Booleans and an integer of as many bits, and
/// llvm-spirv passes that on, though SPIR-V has no such cast. Returns false for any other
/// OpBitcast.
bool cast_booleans(Context& context, const Instruction& in) {
  ir::Builder& b = context.builder;
  const Type& type = context.type(in.type);
  const Object source = context.object(in[0]);
  const auto is_mask_of = [](const Type& integer, const Type& vector) {
    return integer.kind == Kind::Int && vector.holds(Kind::Bool) &&
           ir::size_in_bits(integer.scalar) == vector.scalars;
  };
  if (is_mask_of(type, *source.type)) {
    const Scalars bits = context.generate(source.size(), [&](uint32_t i) {
      return b(Op::Select, source[i], b.constant(type.scalar, 1U << i), b.constant(type.scalar, 0));
    });
    context.define(in, combine(b, Op::Or, bits));
    return true;
  }
  if (!is_mask_of(*source.type, type)) return false;
  context.define_each(in, [&](uint32_t i) {
    const Value bit = b(Op::And, source[0], integer_like(b, source[0], 1 << i));
    return b(Op::INe, bit, integer_like(b, bit, 0));
  });
  return true;
}

/// Whether a generic pointer points into the storage class: each has its own range of addresses.
Value points_into(ir::Builder& b, Value pointer, spv::StorageClass storage) {
  namespace address = abi::address;
  const auto lies_in = [&](uint32_t first, uint32_t end) {
    return b(Op::ULt, b(Op::ISub, pointer, integer_like(b, pointer, first)),
             integer_like(b, pointer, end - first));
  };
  switch (storage) {
    case spv::StorageClass::Workgroup:
      return lies_in(address::kLocalMemory, address::kConstantData);
    case spv::StorageClass::Function:
      return lies_in(address::kPrivateMemory, address::kFirstBuffer);
    default: return b(Op::UGe, pointer, integer_like(b, pointer, address::kFirstBuffer));
  }
}

void translate_generic_query(Context& context, const Instruction& in) {
  ir::Builder& b = context.builder;
  const Object pointer = pointer_operand(context, in[0]);
  require(pointer.origin.space == Space::Physical, "its operand must be a generic pointer");
  if (in.op == OpGenericCastToPtrExplicit) {
    const Value fits = points_into(b, pointer[0], static_cast<spv::StorageClass>(in[1]));
    return context.define(in, b(Op::Select, fits, pointer[0], integer_like(b, pointer[0], 0)));
  }
  using enum spv::MemorySemanticsMask;
  context.define(in, b(Op::Select, points_into(b, pointer[0], spv::StorageClass::Workgroup),
                       b.u32(static_cast<uint32_t>(WorkgroupMemory)),
                       b.u32(static_cast<uint32_t>(CrossWorkgroupMemory))));
}

void translate_size_of(Context& context, const Instruction& in) {
  const uint32_t bytes = pointer_operand(context, in[0]).origin.pointee->size[kExplicit];
  context.define(in, context.builder.constant(context.type(in.type, Kind::Int).scalar, bytes));
}

}  // namespace

bool translate_kernel_instruction(Context& context, const Instruction& in) {
  if (translate_opencl_numeric(context, in)) return true;
  switch (in.op) {
    case OpVariable: translate_private_variable(context, in); return true;
    case OpExtInst: translate_extended_in_kernel(context, in); return true;
    case OpFDiv: return translate_division(context, in);
    case OpBitcast: return cast_booleans(context, in);
    case OpVectorExtractDynamic: return extract_from_built_in(context, in);
    case OpGenericCastToPtrExplicit:
    case OpGenericPtrMemSemantics: translate_generic_query(context, in); return true;
    case OpSizeOf: translate_size_of(context, in); return true;
    // These are hints. llvm-spirv does not always put a merge instruction where it belongs.
    case OpLifetimeStart:
    case OpLifetimeStop:
    case OpLoopMerge:
    case OpSelectionMerge: return true;
    default: return translate_kernel_image(context, in) || translate_group_access(context, in);
  }
}

Value opencl_descriptor(Context& context, uint32_t set, Value element, uint32_t binding) {
  using enum abi::ResourceKind;
  namespace sets = abi::opencl_set;
  std::vector<ir::Resource>& resources = context.shader.resources;
  const auto is_declared = [&](const ir::Resource& each) {
    return each.set == set && each.binding == binding;
  };
  if (std::ranges::none_of(resources, is_declared)) {
    ir::Resource& resource = resources.emplace_back(ir::Resource{StorageBuffer, set, binding});
    if (set == sets::kSamplers) {
      resource.kind = Sampler;
      resource.count = sets::kLiteralSampler + abi::sampler_bits::kAll + 1;
    } else if (set != sets::kPrintf) {
      resource.kind = set == sets::kSampledImages ? SampledImage : StorageImage;
      resource.count = std::max(context.kernel->argument_count, 1U);
    }
  }
  return context.builder.emit(set == sets::kSamplers ? Op::SamplerDescriptor : Op::Descriptor,
                              ir::Type::B32, {element}, uint64_t{set} << 32 | binding);
}

}  // namespace genvk::spirv
