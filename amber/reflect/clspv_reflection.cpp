// Decodes clspv's reflection instructions, with one table row for each way of passing an argument.
#include "amber/reflect/clspv_reflection.h"

#include <fmt/format.h>
#include <spirv/unified1/NonSemanticClspvReflection.h>

#include <algorithm>
#include <map>
#include <span>

#include "amber/shader/instructions.h"

namespace genvk::amber {
namespace {

using Words = std::span<const uint32_t>;

/// A reflection instruction that describes an argument. Its operands are the ids of the kernel, of
/// the ordinal, of `numbers` more constants, and optionally of an ArgumentInfo with the name.
struct ArgumentForm {
  uint32_t instruction;
  const char* what;
  size_t numbers;
  const char* layout;  ///< A format string for those constants.
};

constexpr char kInDescriptor[] = "set {0}, binding {1}";
constexpr char kInBlock[] = "set {0}, binding {1}, {3} bytes at offset {2}";
constexpr char kPushed[] = "{1} bytes at offset {0}";
constexpr char kSizedByConstant[] = "{1}-byte elements, counted by specialization constant {0}";

constexpr ArgumentForm kArgumentForms[] = {
    {NonSemanticClspvReflectionArgumentStorageBuffer, "storage buffer", 2, kInDescriptor},
    {NonSemanticClspvReflectionArgumentUniform, "uniform buffer", 2, kInDescriptor},
    {NonSemanticClspvReflectionArgumentSampledImage, "sampled image", 2, kInDescriptor},
    {NonSemanticClspvReflectionArgumentStorageImage, "storage image", 2, kInDescriptor},
    {NonSemanticClspvReflectionArgumentSampler, "sampler", 2, kInDescriptor},
    {NonSemanticClspvReflectionArgumentStorageTexelBuffer, "storage texel buffer", 2,
     kInDescriptor},
    {NonSemanticClspvReflectionArgumentUniformTexelBuffer, "uniform texel buffer", 2,
     kInDescriptor},
    {NonSemanticClspvReflectionArgumentPodStorageBuffer, "value in a storage buffer", 4, kInBlock},
    {NonSemanticClspvReflectionArgumentPodUniform, "value in a uniform buffer", 4, kInBlock},
    {NonSemanticClspvReflectionArgumentPointerUniform, "address in a uniform buffer", 4, kInBlock},
    {NonSemanticClspvReflectionArgumentPodPushConstant, "push constant", 2, kPushed},
    {NonSemanticClspvReflectionArgumentPointerPushConstant, "pushed address", 2, kPushed},
    {NonSemanticClspvReflectionArgumentWorkgroup, "local memory", 2, kSizedByConstant},
};

class ArgumentReader {
 public:
  explicit ArgumentReader(std::string kernel) : kernel_(std::move(kernel)) {}

  std::vector<KernelArgument> read(const Spirv& module) && {
    for (const SpirvInstruction each : instructions_of(module, {kernel_})) {
      if (each.op() == spv::Op::OpString || each.op() == spv::Op::OpExtInstImport) {
        names_[each.word(1)] = each.string(2);
      } else if (each.op() == spv::Op::OpConstant) {
        numbers_[each.word(2)] = each.words.back();
      } else if (each.op() == spv::Op::OpExtInst && !each.from(5).empty() &&
                 names_[each.word(3)].starts_with(kClspvReflectionSet)) {
        add_reflection(each.word(2), each.word(4), each.from(5));
      }
    }
    std::ranges::sort(arguments_, {}, &KernelArgument::ordinal);
    return std::move(arguments_);
  }

 private:
  void add_reflection(uint32_t id, uint32_t instruction, Words operands) {
    if (instruction == NonSemanticClspvReflectionKernel && operands.size() > 1) {
      names_[id] = names_[operands[1]];
    } else if (instruction == NonSemanticClspvReflectionArgumentInfo) {
      names_[id] = names_[operands[0]];
    }
    for (const ArgumentForm& form : kArgumentForms) {
      if (form.instruction == instruction && operands.size() >= 2 + form.numbers &&
          names_[operands[0]] == kernel_) {
        arguments_.push_back(argument(form, numbers_[operands[1]], operands.subspan(2)));
      }
    }
  }

  KernelArgument argument(const ArgumentForm& form, uint32_t ordinal, Words operands) {
    uint32_t numbers[4] = {};
    for (size_t i = 0; i < form.numbers; ++i) numbers[i] = numbers_[operands[i]];
    const std::string layout =
        fmt::format(fmt::runtime(form.layout), numbers[0], numbers[1], numbers[2], numbers[3]);
    KernelArgument result{.ordinal = ordinal,
                          .name = operands.size() > form.numbers ? names_[operands[form.numbers]]
                                                                 : fmt::format("arg{}", ordinal),
                          .passing = fmt::format("{}, {}", form.what, layout)};
    if (form.layout == kInDescriptor) result.slot = {numbers[0], numbers[1]};
    if (form.layout == kPushed) result.push_constant_end = numbers[0] + numbers[1];
    return result;
  }

  std::string kernel_;
  /// The text of each string, and the name of each instruction set, kernel and argument, by id.
  std::map<uint32_t, std::string> names_;
  std::map<uint32_t, uint32_t> numbers_;  ///< The value of each constant, by id.
  std::vector<KernelArgument> arguments_;
};

}  // namespace

std::vector<KernelArgument> read_kernel_arguments(const Spirv& module, const std::string& kernel) {
  return ArgumentReader(kernel).read(module);
}

}  // namespace genvk::amber
