// C gives a callee its own copy of a struct, and clang fills a private array from a constant by a
// copy too. If the copy is never written, its source can stand for it. That keeps a struct argument
// in its pushed registers, and a table in the constant data, however they are indexed:
//
//   float f(Weights w, int i) { return w.at[i]; }     reads the kernel's argument
//   const int primes[] = {2, 3, 5}; primes[i]         reads the constant data
//
// The method is a flow-insensitive escape analysis. An access chain or a cast derives a pointer
// from another, and a parameter derives from each argument that is not passed by value. Any use of
// a pointer but to derive one or to read through it counts as a write, and so does each copy to it
// but a variable's first. Writes then flow back along the derivations, by a worklist.
//
// So a pointer that is not "written" is never stored, compared or merged with another, and nothing
// can tell that it has the address of its source.

#include "spirv_frontend/memory/written_pointers.h"

#include <spirv/unified1/OpenCL.std.h>

#include <algorithm>

#include "spirv_frontend/context/kernel_state.h"
#include "spirv_frontend/module/operands.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// Clang casts a pointer once or twice for a copy. The bound keeps the walks linear.
constexpr uint32_t kMaxCasts = 4;

bool derives_pointer(spv::Op op) {
  return op == OpBitcast || op == OpPtrCastToGeneric || op == OpGenericCastToPtr ||
         op == OpAccessChain || op == OpInBoundsAccessChain || op == OpPtrAccessChain ||
         op == OpInBoundsPtrAccessChain;
}

/// Whether the instruction gives the address of its first operand, under another type. For an array
/// of bytes, clang takes the address of the first element rather than cast.
bool keeps_address(const Module& module, const Instruction& in) {
  const auto is_zero = [&](Id index) {
    const Instruction& constant = module.definition(index);
    return constant.op == OpConstantNull ||
           (constant.op == OpConstant &&
            std::ranges::count(constant.operands, 0U) == constant.size());
  };
  return derives_pointer(in.op) && in.size() <= 3 && std::ranges::all_of(in.from(1), is_zero);
}

bool only_reads(const Instruction& in) {
  using namespace OpenCLLIB;
  if (in.op != OpExtInst)
    return in.op == OpLoad || in.op == OpLifetimeStart || in.op == OpLifetimeStop;
  return in[1] == Vloadn || in[1] == Vload_half || in[1] == Vload_halfn || in[1] == Vloada_halfn;
}

class WriteFinder {
 public:
  explicit WriteFinder(Context& context) : context_(context) {}

  void run() {
    for (const Instruction& in : module_.instructions().subspan(module_.declarations().size())) {
      context_.instruction = &in;
      if (context_.uses.contains(in)) visit(in);
    }
    std::ranges::sort(derivations_);
    while (!worklist_.empty()) {
      const Id pointer = worklist_.back();
      worklist_.pop_back();
      for (const auto& [derived, source] :
           std::ranges::equal_range(derivations_, pointer, {}, &Derivation::first)) {
        mark(source);
      }
    }
    std::erase_if(kernel_.copied_variables, [&](const auto& copy) {
      return kernel_.written_pointers.contains(copy.first) ||
             kernel_.written_pointers.contains(copy.second);
    });
  }

 private:
  /// A pointer, and one that it derives from.
  using Derivation = std::pair<Id, Id>;

  bool is_by_value(Id id) const {
    return module_.decorations(id).has(spv::FunctionParameterAttribute::ByVal);
  }
  bool is_variable(Id id, spv::StorageClass storage) const {
    const Instruction& variable = module_.definition(id);
    return variable.op == OpVariable && variable[0] == static_cast<uint32_t>(storage);
  }

  void mark(Id id) {
    if (!module_.defines(id)) return;
    const Id type = module_.definition(id).type;
    if (!module_.defines(type) || module_.definition(type).op != OpTypePointer) return;
    if (is_variable(id, spv::StorageClass::UniformConstant)) return;
    if (kernel_.written_pointers.insert(id).second) worklist_.push_back(id);
  }

  void visit(const Instruction& in) {
    if (only_reads(in)) return;
    if (in.op == OpCopyMemory || in.op == OpCopyMemorySized) return visit_copy(in);
    if (in.op == OpFunctionCall) return visit_call(in);
    const bool gives_pointer =
        module_.defines(in.type) && module_.definition(in.type).op == OpTypePointer;
    if (derives_pointer(in.op) && gives_pointer) {
      derivations_.emplace_back(in.result, in[0]);
      return;
    }
    const IdOperands ids(module_, in);
    for (uint32_t i = 0; i < in.size(); ++i) {
      if (ids.contains(i)) mark(in[i]);
    }
  }

  void visit_copy(const Instruction& copy) {
    const Id target = without_casts(module_, copy[0]);
    const Id source = without_casts(module_, copy[1]);
    const bool is_candidate =
        is_variable(target, spv::StorageClass::Function) &&
        module_.definition(target).size() == 1 &&
        (is_variable(source, spv::StorageClass::UniformConstant) ||
         (is_by_value(source) && module_.definition(source).op == OpFunctionParameter));
    if (!is_candidate || !kernel_.copied_variables.emplace(target, source).second) mark(copy[0]);
  }

  void visit_call(const Instruction& call) {
    const auto parameters = module_.instructions().subspan(module_.index_of(call[0]) + 1);
    for (uint32_t i = 1; i < call.size() && i <= parameters.size(); ++i) {
      const Id parameter = parameters[i - 1].result;
      if (!is_by_value(parameter)) derivations_.emplace_back(parameter, call[i]);
    }
  }

  Context& context_;
  const Module& module_ = context_.module;
  KernelState& kernel_ = *context_.kernel;
  std::vector<Derivation> derivations_;
  std::vector<Id> worklist_;
};

}  // namespace

void find_written_pointers(Context& context) { WriteFinder(context).run(); }

Id without_casts(const Module& module, Id pointer) {
  for (uint32_t i = 0; i < kMaxCasts && keeps_address(module, module.definition(pointer)); ++i) {
    pointer = module.definition(pointer)[0];
  }
  return pointer;
}

}  // namespace genvk::spirv
