// What a kernel from OpenCL expects of its driver, beyond kernel.h. spirv_frontend/kernels.h makes
// the signatures that are described here.
//
// For each dispatch, a driver
//
//   1. writes each argument's `bytes` at its `offset` in the arguments of arguments.h, as
//      ArgumentKind says, and also argument::kGlobalOffset and argument::kWorkDimensions;
//   2. gives each entry of the binding table and of the sampler table what source_of() says.
//
// A kernel with many arguments reads them from the SurfaceArguments buffer (driver_buffers.h),
// which is filled with the binding table. So new arguments also count as new bindings.
//
// A kernel reaches a buffer only through its entry of the binding table, on every GPU, so nothing
// else need be resident and every access is bounds-checked. A pointer's value is only a number: the
// kernel compares it, converts it to an integer, and uses it to find the buffer of a pointer that
// could not be traced to an argument. It need not be a GPU address. Either width of pointer works
// on any GPU, but 32 bits are cheaper where 64-bit integers are emulated.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "abi/binding_table.h"

namespace genvk::abi {

/// All of a kernel's memories lie in one range of addresses. The compiler's own come first.
namespace address {
inline constexpr uint32_t kLocalMemory = 0x0010'0000;
inline constexpr uint32_t kConstantData = 0x0100'0000;
inline constexpr uint32_t kPrivateMemory = 0x0300'0000;
/// The driver chooses the addresses of buffers, from here up. Two buffer arguments must have the
/// same address for a byte exactly if they share it. An address should be a multiple of 128, the
/// size of the largest type. A pointer that one dispatch stores in memory is valid in a later one
/// if its buffer is an argument there too, at the same address.
inline constexpr uint32_t kFirstBuffer = 0x1000'0000;
}  // namespace address

/// The comments say what the driver writes at the argument's offset.
enum class ArgumentKind : uint8_t {
  /// The bytes of a scalar, a vector or a struct.
  Value,
  /// The buffer's address, or 0 for a null pointer, in the module's width.
  GlobalBuffer,
  ConstantBuffer,
  /// Nothing. Its size is fixed when the kernel is translated.
  LocalMemory,
  /// An ImageArgument.
  Image,
  /// A dword of sampler_bits.
  Sampler,
};

/// What a kernel can ask about an image.
struct ImageArgument {
  uint32_t width = 0;
  /// 1 for a 1D image.
  uint16_t height = 0;
  /// The depth of a 3D image, the layers of an array, and otherwise 1.
  uint16_t depth = 0;
  /// The cl_channel_order less CL_R, and the cl_channel_type less CL_SNORM_INT8, as in SPIR-V.
  uint8_t channel_order = 0;
  uint8_t channel_type = 0;
  uint16_t texel_bytes = 0;
};

/// A sampler's state. The values are those of the CLK_ constants in clang's OpenCL C.
namespace sampler_bits {
inline constexpr uint32_t kNormalized = 1;
inline constexpr uint32_t kAddressNone = 0;
inline constexpr uint32_t kClampToEdge = 2;
inline constexpr uint32_t kClamp = 4;
inline constexpr uint32_t kRepeat = 6;
inline constexpr uint32_t kMirroredRepeat = 8;
inline constexpr uint32_t kAddressMask = 0xe;
inline constexpr uint32_t kNearest = 0x10;
inline constexpr uint32_t kLinear = 0x20;
inline constexpr uint32_t kAll = 0x3f;
}  // namespace sampler_bits

enum class ImageShape : uint8_t { Image1D, Buffer, Array1D, Image2D, Array2D, Image3D };
enum class ImageAccess : uint8_t { ReadOnly, WriteOnly, ReadWrite };

struct KernelArgument {
  ArgumentKind kind = ArgumentKind::Value;
  /// Where it lies in the layout of arguments.h. The offset need not be a multiple of 4.
  uint32_t offset = 0;
  /// For a Value, this is also the size that clSetKernelArg must be given.
  uint32_t bytes = 0;
  /// For LocalMemory, the alignment that it gets, in bytes.
  uint32_t alignment = 1;
  ImageShape image_shape = ImageShape::Image2D;
  ImageAccess image_access = ImageAccess::ReadOnly;

  /// For clGetKernelArgInfo. Each string is empty if the module does not have it.
  std::string name;
  std::string type_name;
  bool is_const = false;
  bool is_restrict = false;
  bool is_volatile = false;
};

struct KernelSignature {
  std::string name;
  std::vector<KernelArgument> arguments;
  /// From reqd_work_group_size, or all 0.
  std::array<uint32_t, 3> required_local_size{};
  /// From intel_reqd_sub_group_size, or 0. The driver passes it on in codegen::Options.
  uint32_t required_subgroup_size = 0;
  /// For CL_KERNEL_ATTRIBUTES, as in "reqd_work_group_size(8,8,1) vec_type_hint(uint4)".
  std::string attributes;
  /// The size of the kernel's own local variables.
  uint32_t static_local_bytes = 0;
};

/// The local memory that a dispatch needs. `argument_bytes` has an entry for each argument, of
/// which only those of LocalMemory count; any that are missing are 0.
uint64_t local_memory_bytes(const KernelSignature& signature,
                            std::span<const uint32_t> argument_bytes);

/// The descriptor sets of an OpenCL kernel. Only the compiler and source_of() need them.
namespace opencl_set {
/// Binding n is argument n.
inline constexpr uint32_t kBuffers = 1;
/// Element n is argument n. Binding 0 has the images, and binding 1 their views as integers.
inline constexpr uint32_t kSampledImages = 2;
inline constexpr uint32_t kStorageImages = 3;
/// Element n is argument n, and the element kLiteralSampler + b is a literal sampler with the
/// sampler_bits b.
inline constexpr uint32_t kSamplers = 4;
inline constexpr uint32_t kLiteralSampler = 0x8000;
inline constexpr uint32_t kPrintf = 5;
}  // namespace opencl_set

/// What a driver binds to one entry of the binding table or of the sampler table.
struct SurfaceSource {
  enum class Kind : uint8_t {
    /// A null descriptor. The device layer fills in the entries that are not the API's.
    Nothing,
    /// Argument number `index`. A buffer is a storage buffer, or a null descriptor for a null
    /// pointer. A ReadOnly image is a sampled image, and any other a storage image. An image of
    /// ImageShape::Buffer is a texel buffer.
    Argument,
    /// The same 2D image, viewed as one channel of unsigned integers, for block reads and writes.
    /// The view's texels have the size of the image's, but at most 4 bytes: it is then wider.
    ImageAsIntegers,
    /// A sampler whose sampler_bits are `index`.
    LiteralSampler,
    /// The storage buffer of printf.h.
    PrintfBuffer,
  };

  Kind kind = Kind::Nothing;
  uint32_t index = 0;
};

SurfaceSource source_of(const KernelSignature& signature, const Surface& surface);

}  // namespace genvk::abi
