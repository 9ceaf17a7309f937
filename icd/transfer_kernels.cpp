#include "icd/transfer_kernels.h"

#include "codegen/debug_flags.h"
#include "spirv_frontend/translate.h"

namespace genvk::icd {
namespace {

#include "icd/kernels/copy_bytes.h"
#include "icd/kernels/copy_dwords.h"
#include "icd/kernels/copy_image_bytes.h"
#include "icd/kernels/copy_image_dwords.h"
#include "icd/kernels/copy_owords.h"
#include "icd/kernels/copy_queries.h"
#include "icd/kernels/fill_dwords.h"
#include "icd/kernels/fill_owords.h"

/// In the order of TransferKernel.
constexpr std::span<const uint32_t> kModules[] = {copy_bytes,       copy_dwords,      copy_owords,
                                                  fill_dwords,      fill_owords,      copy_queries,
                                                  copy_image_bytes, copy_image_dwords};
static_assert(std::size(kModules) == static_cast<size_t>(TransferKernel::Count));

}  // namespace

const TransferKernels::Compiled& TransferKernels::get(TransferKernel kernel) {
  const auto index = static_cast<size_t>(kernel);
  const std::scoped_lock lock(mutex_);
  if (!compiled_[index]) {
    // GENVK_DEBUG steers these too, but prints only the application's shaders.
    const codegen::Options options{.debug = codegen::debug_flags().compiler};
    compiled_[index] = std::make_unique<Compiled>(
        resources_, codegen::compile(spirv::translate(kModules[index]), resources_.gpu(), options));
  }
  return *compiled_[index];
}

}  // namespace genvk::icd
