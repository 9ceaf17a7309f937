// The entry points that the driver implements. api::Foo has the signature of clFoo, and reports a
// failure by throwing: loader/guard.h turns the exception into the error code.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

// clang-format off
#define GENVK_ENTRY_POINTS(X) \
  X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(RetainDevice) \
  X(ReleaseDevice) X(UnloadCompiler) X(UnloadPlatformCompiler) X(GetExtensionFunctionAddress) \
  X(GetExtensionFunctionAddressForPlatform) X(CreateContext) X(CreateContextFromType) \
  X(RetainContext) X(ReleaseContext) X(GetContextInfo) X(SetContextDestructorCallback) \
  X(CreateCommandQueue) X(CreateCommandQueueWithProperties) X(RetainCommandQueue) \
  X(ReleaseCommandQueue) X(GetCommandQueueInfo) X(Flush) X(Finish) X(CreateBuffer) \
  X(CreateBufferWithProperties) X(CreateSubBuffer) X(RetainMemObject) X(ReleaseMemObject) \
  X(GetMemObjectInfo) X(SetMemObjectDestructorCallback) X(CreateImage) \
  X(CreateImageWithProperties) X(CreateImage2D) X(CreateImage3D) X(GetSupportedImageFormats) \
  X(GetImageInfo) X(CreateSampler) X(CreateSamplerWithProperties) X(RetainSampler) \
  X(ReleaseSampler) X(GetSamplerInfo) X(CreateProgramWithSource) X(CreateProgramWithIL) \
  X(CreateProgramWithBinary) X(CreateProgramWithBuiltInKernels) X(RetainProgram) \
  X(ReleaseProgram) X(SetProgramSpecializationConstant) X(BuildProgram) X(CompileProgram) \
  X(LinkProgram) X(GetProgramInfo) X(GetProgramBuildInfo) X(CreateKernel) \
  X(CreateKernelsInProgram) X(CloneKernel) X(RetainKernel) X(ReleaseKernel) X(SetKernelArg) \
  X(GetKernelInfo) X(GetKernelArgInfo) X(GetKernelWorkGroupInfo) X(GetKernelSubGroupInfo) \
  X(CreateUserEvent) X(SetUserEventStatus) X(WaitForEvents) X(GetEventInfo) \
  X(GetEventProfilingInfo) X(SetEventCallback) X(RetainEvent) X(ReleaseEvent) \
  X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(EnqueueCopyBuffer) X(EnqueueFillBuffer) \
  X(EnqueueReadBufferRect) X(EnqueueWriteBufferRect) X(EnqueueCopyBufferRect) \
  X(EnqueueReadImage) X(EnqueueWriteImage) X(EnqueueCopyImage) X(EnqueueFillImage) \
  X(EnqueueCopyImageToBuffer) X(EnqueueCopyBufferToImage) X(EnqueueMapBuffer) X(EnqueueMapImage) \
  X(EnqueueUnmapMemObject) X(EnqueueMigrateMemObjects) X(EnqueueNDRangeKernel) X(EnqueueTask) \
  X(EnqueueMarker) X(EnqueueMarkerWithWaitList) X(EnqueueBarrier) X(EnqueueBarrierWithWaitList) \
  X(EnqueueWaitForEvents)
// clang-format on

namespace genvk::opencl {

namespace api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name being declared.
#define GENVK_DECLARE(name) decltype(::cl##name) name;
GENVK_ENTRY_POINTS(GENVK_DECLARE)
#undef GENVK_DECLARE
}  // namespace api

/// The table through which the ICD loader calls the driver.
const cl_icd_dispatch& dispatch_table();

}  // namespace genvk::opencl
