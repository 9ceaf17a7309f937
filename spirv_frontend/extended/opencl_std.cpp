#include "spirv_frontend/extended/opencl_std.h"

namespace genvk::spirv {

void translate_opencl_std(const ExtendedCall& call) {
  fail("OpenCL.std instruction {} is not supported", call.function);
}

bool translate_opencl_numeric(Context& /*context*/, const Instruction& /*instruction*/) {
  return false;
}

}  // namespace genvk::spirv
