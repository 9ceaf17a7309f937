#include "abi/opencl_kernel.h"

namespace genvk::abi {

uint64_t local_memory_bytes(const KernelSignature& signature,
                            std::span<const uint32_t> argument_bytes) {
  uint64_t end = signature.static_local_bytes;
  for (size_t i = 0; i < signature.arguments.size() && i < argument_bytes.size(); ++i) {
    const KernelArgument& argument = signature.arguments[i];
    if (argument.kind != ArgumentKind::LocalMemory) continue;
    end += -end % argument.alignment + argument_bytes[i];
  }
  return end;
}

SurfaceSource source_of(const KernelSignature& signature, const Surface& surface) {
  using enum SurfaceSource::Kind;
  if (surface.set == opencl_set::kBuffers) return {Argument, surface.binding};
  if (surface.set == opencl_set::kPrintf) return {PrintfBuffer};
  if (surface.set == opencl_set::kSamplers && surface.element >= opencl_set::kLiteralSampler) {
    return {LiteralSampler, surface.element & sampler_bits::kAll};
  }
  if (surface.element >= signature.arguments.size()) return {};
  // An image or a sampler that is chosen at run time gets an entry for each argument of any kind.
  const KernelArgument& argument = signature.arguments[surface.element];
  const uint32_t image_set = argument.image_access == ImageAccess::ReadOnly
                                 ? opencl_set::kSampledImages
                                 : opencl_set::kStorageImages;
  const bool fits = argument.kind == ArgumentKind::Image ? surface.set == image_set
                                                         : argument.kind == ArgumentKind::Sampler &&
                                                               surface.set == opencl_set::kSamplers;
  if (!fits) return {};
  return {surface.binding == 0 ? Argument : ImageAsIntegers, surface.element};
}

}  // namespace genvk::abi
