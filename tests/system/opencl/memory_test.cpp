// Buffers, images and samplers.
#include <cstring>
#include <mutex>

#include "tests/system/opencl/fixture.h"

namespace genvk::opencl {
namespace {

using testing::ElementsAre;

class Buffers : public OpenClTest {
 protected:
  cl_mem part_of(cl_mem whole, cl_buffer_region region) {
    return keep(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr),
                clReleaseMemObject);
  }
  int* map(cl_mem memory, cl_map_flags flags, size_t offset, size_t bytes) {
    return static_cast<int*>(clEnqueueMapBuffer(queue, memory, CL_TRUE, flags, offset, bytes, 0,
                                                nullptr, nullptr, nullptr));
  }
  void unmap(cl_mem memory, void* pointer) {
    EXPECT_OK(clEnqueueUnmapMemObject(queue, memory, pointer, 0, nullptr, nullptr));
  }
};

TEST_F(Buffers, MappingsShowAndTakeTheContentsOfEveryKind) {
  cl_kernel scale = build(kScale);
  alignas(64) std::array<int, 2049> host{};
  const std::pair<cl_mem_flags, int*> kinds[] = {{0, nullptr},
                                                 {CL_MEM_ALLOC_HOST_PTR, nullptr},
                                                 {CL_MEM_USE_HOST_PTR, &host[0]},
                                                 {CL_MEM_USE_HOST_PTR, &host[1]}};
  for (const auto& [flags, pointer] : kinds) {
    cl_mem memory = clCreateBuffer(context, flags, 8192, pointer, nullptr);
    int* written = map(memory, CL_MAP_WRITE_INVALIDATE_REGION, 0, 8192);
    for (int i = 0; i < 2048; ++i) written[i] = i;
    unmap(memory, written);
    run(with(scale, memory, 3), 2048);
    int* seen = map(memory, CL_MAP_READ, 40, 8000);
    EXPECT_TRUE(pointer == nullptr || seen == pointer + 10);
    EXPECT_EQ(seen[0], 30);
    EXPECT_EQ(seen[1999], 3 * 2009);
    unmap(memory, seen);
    EXPECT_EQ(clEnqueueUnmapMemObject(queue, memory, seen, 0, nullptr, nullptr), CL_INVALID_VALUE);
    EXPECT_OK(clFinish(queue));
    EXPECT_OK(clReleaseMemObject(memory));
  }
}

TEST_F(Buffers, AnAlignedHostPointerIsUsedInPlace) {
  alignas(64) static std::array<int, 32> host;
  host.fill(2);
  run(with(build(kScale),
           keep(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 64, &host[16], nullptr),
                clReleaseMemObject),
           3),
      16);
  EXPECT_OK(clFinish(queue));
  EXPECT_EQ(host[15], 2);
  EXPECT_EQ(host[16], 6);
}

TEST_F(Buffers, OverlappingArgumentsSeeEachOthersStores) {
  cl_kernel kernel =
      build("kernel void k(global int* a, global int* b) { a[32] = 1; b[0] = 2; a[0] = a[32]; }");
  cl_mem whole = buffer(Ints(64));
  run(with(kernel, whole, buffer({0})), 1);
  EXPECT_EQ(read(whole)[0], 1);
  run(with(kernel, whole, part_of(whole, {128, 128})), 1);
  EXPECT_EQ(read(whole)[0], 2);
}

TEST_F(Buffers, FillsOfEveryPatternTouchOnlyTheirRange) {
  const Ints pattern(counting(32));
  for (size_t bytes = 1; bytes <= 128; bytes *= 2) {
    Ints expected(1400, -1);
    cl_mem memory = buffer(expected);
    const size_t size = 4096 + 3 * bytes;
    EXPECT_OK(clEnqueueFillBuffer(queue, memory, pattern.data(), bytes, bytes, size, 0, nullptr,
                                  nullptr));
    for (size_t at = bytes; at < bytes + size; at += bytes)
      std::memcpy(reinterpret_cast<char*>(expected.data()) + at, pattern.data(), bytes);
    EXPECT_EQ(read(memory), expected) << bytes;
  }
}

TEST_F(Buffers, RectanglesMayInterleaveButNotOverlap) {
  cl_mem memory = buffer(counting(8));
  const Sizes start{}, region{8, 2, 1};
  const auto copy_to = [&](Sizes to) {
    return clEnqueueCopyBufferRect(queue, memory, memory, start.data(), to.data(), region.data(),
                                   16, 0, 16, 0, 0, nullptr, nullptr);
  };
  EXPECT_EQ(copy_to({4, 0, 0}), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(copy_to({12, 0, 0}), CL_INVALID_VALUE);
  EXPECT_EQ(copy_to({0, SIZE_MAX / 8, 0}), CL_INVALID_VALUE);
  EXPECT_OK(copy_to({8, 0, 0}));
  EXPECT_THAT(read(memory), ElementsAre(0, 1, 0, 1, 4, 5, 4, 5));
}

TEST_F(Buffers, AnUntracedPointerReachesPastAnOverlappingSubBuffer) {
  cl_mem whole = buffer({1, 2, 3, 4});
  cl_mem slot = buffer({0, 0});
  cl_kernel kernel = build(R"(
    kernel void k(global long* whole, global int* part, volatile global size_t* slot) {
      *slot = (size_t)whole;
      *(global long*)*slot = 0x600000005 + (part == 0);
    })");
  run(with(kernel, whole, part_of(whole, {0, 4}), slot), 1);
  EXPECT_THAT(read(whole), ElementsAre(5, 6, 3, 4));
}

TEST_F(Buffers, ASubBufferKeepsItsParentAliveButNotItsCount) {
  cl_mem whole = clCreateBuffer(context, 0, 256, nullptr, nullptr);
  bool is_destroyed = false;
  EXPECT_OK(clSetMemObjectDestructorCallback(
      whole, [](cl_mem, void* flag) { *static_cast<bool*>(flag) = true; }, &is_destroyed));
  const cl_buffer_region region{128, 4};
  cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  EXPECT_EQ(info<cl_uint>(clGetMemObjectInfo, whole, CL_MEM_REFERENCE_COUNT), 1);
  EXPECT_OK(clReleaseMemObject(whole));
  EXPECT_EQ(clReleaseMemObject(whole), CL_INVALID_MEM_OBJECT);
  run(with(build(kScale), part, 0), 1);
  EXPECT_OK(clFinish(queue));
  EXPECT_FALSE(is_destroyed);
  EXPECT_OK(clReleaseMemObject(part));
  EXPECT_TRUE(is_destroyed);
}

TEST_F(Buffers, ACommandThatDoesNoWorkStillKeepsItsBufferAlive) {
  enum Kind : uint8_t { kMap, kUnmap, kMigration };
  alignas(64) std::array<int, 17> host{};
  // The second buffer is not aligned, so its mapping is a copy.
  for (int* pointer : {static_cast<int*>(nullptr), &host[1]}) {
    for (const Kind kind : {kMap, kUnmap, kMigration}) {
      cl_mem memory = clCreateBuffer(context, pointer != nullptr ? CL_MEM_USE_HOST_PTR : 0, 64,
                                     pointer, nullptr);
      cl_event destroyed = user_event();
      const auto note = [](cl_mem, void* event) {
        clSetUserEventStatus(static_cast<cl_event>(event), CL_COMPLETE);
      };
      EXPECT_OK(clSetMemObjectDestructorCallback(memory, note, destroyed));
      cl_event gate = user_event();
      cl_int error = CL_SUCCESS;
      if (kind == kMap)
        clEnqueueMapBuffer(queue, memory, CL_FALSE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 64, 1, &gate,
                           nullptr, &error);
      if (kind == kUnmap)
        error = clEnqueueUnmapMemObject(queue, memory, map(memory, CL_MAP_READ, 0, 64), 1, &gate,
                                        nullptr);
      if (kind == kMigration)
        error = clEnqueueMigrateMemObjects(queue, 1, &memory, 0, 1, &gate, nullptr);
      EXPECT_OK(error);
      EXPECT_OK(clReleaseMemObject(memory));
      EXPECT_EQ(status_of(destroyed), CL_SUBMITTED) << int{kind};
      EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
      EXPECT_OK(clWaitForEvents(1, &destroyed));
    }
  }
}

TEST_F(Buffers, ADestructorCallbackMayNeedTheLockOfAThreadThatWaits) {
  struct Pool {
    std::timed_mutex mutex;
    cl_event freed;
  };
  const auto give_back = [](cl_mem, void* data) {
    Pool& pool = *static_cast<Pool*>(data);
    const bool is_locked = pool.mutex.try_lock_for(std::chrono::seconds(30));
    if (is_locked) pool.mutex.unlock();
    clSetUserEventStatus(pool.freed, is_locked ? CL_COMPLETE : -1);
  };
  cl_kernel scale = build(kScale);
  // The worker ends a kernel, and the thread that waits may end a write.
  for (const bool is_kernel : {true, false}) {
    Pool pool{.freed = user_event()};
    cl_mem memory = clCreateBuffer(context, 0, 4, nullptr, nullptr);
    EXPECT_OK(clSetMemObjectDestructorCallback(memory, give_back, &pool));
    std::unique_lock lock(pool.mutex);
    cl_event gate = user_event();
    const int value = 1;
    if (is_kernel) {
      run(with(scale, memory, 3), 1, {gate});
    } else {
      EXPECT_OK(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, 4, &value, 1, &gate, nullptr));
    }
    EXPECT_OK(clReleaseMemObject(memory));
    EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT_OK(clFinish(queue));
    lock.unlock();
    EXPECT_OK(clWaitForEvents(1, &pool.freed));
  }
}

TEST_F(Buffers, BadArgumentsGetTheirCodes) {
  int value = 0;
  EXPECT_EQ(error_of(clCreateBuffer, context, 0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(error_of(clCreateBuffer, context, 0, SIZE_MAX, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(error_of(clCreateBuffer, context, 0, 4, &value), CL_INVALID_HOST_PTR);
  EXPECT_EQ(error_of(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, nullptr),
            CL_INVALID_VALUE);
  cl_mem memory = buffer(Ints(64), CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY);
  const auto part = [&](cl_mem_flags flags, cl_buffer_region region) {
    return error_of(clCreateSubBuffer, memory, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  EXPECT_EQ(part(0, {4, 4}), CL_MISALIGNED_SUB_BUFFER_OFFSET);
  EXPECT_EQ(part(0, {128, SIZE_MAX}), CL_INVALID_VALUE);
  EXPECT_EQ(part(CL_MEM_READ_WRITE, {0, 4}), CL_INVALID_VALUE);
  EXPECT_EQ(part(CL_MEM_HOST_WRITE_ONLY, {0, 4}), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
  EXPECT_EQ(clEnqueueReadBuffer(queue, memory, CL_TRUE, SIZE_MAX, 4, &value, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  EXPECT_EQ(
      clEnqueueCopyBuffer(queue, memory, part_of(memory, {128, 8}), 132, 0, 8, 0, nullptr, nullptr),
      CL_MEM_COPY_OVERLAP);
}

class Images : public OpenClTest {
 protected:
  cl_mem image(cl_image_format format, cl_image_desc description, void* contents = nullptr) {
    return keep(clCreateImage(context, contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0, &format,
                              &description, contents, nullptr),
                clReleaseMemObject);
  }
  Ints texels_of(cl_mem memory, Sizes region, Sizes origin = {}) {
    Ints texels(region[0] * region[1] * region[2]);
    EXPECT_OK(clEnqueueReadImage(queue, memory, CL_TRUE, origin.data(), region.data(), 0, 0,
                                 texels.data(), 0, nullptr, nullptr));
    return texels;
  }

  static constexpr cl_image_format kInts{CL_R, CL_SIGNED_INT32};
};

TEST_F(Images, KernelsReadAndWriteEveryType) {
  struct Type {
    cl_image_desc description;
    Sizes region;
    std::string name, coordinate;
  };
  const Type types[] = {
      {{CL_MEM_OBJECT_IMAGE1D, 70}, {70, 1, 1}, "image1d_t", "i"},
      {{CL_MEM_OBJECT_IMAGE1D_BUFFER, 70}, {70, 1, 1}, "image1d_buffer_t", "i"},
      {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 35, 0, 0, 3},
       {35, 3, 1},
       "image1d_array_t",
       "(int2)(i % 35, i / 35)"},
      {{CL_MEM_OBJECT_IMAGE2D, 35, 37}, {35, 37, 1}, "image2d_t", "(int2)(i % 35, i / 35)"},
      {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 35, 5, 0, 7},
       {35, 5, 7},
       "image2d_array_t",
       "(int4)(i % 35, i / 35 % 5, i / 175, 0)"},
      {{CL_MEM_OBJECT_IMAGE3D, 35, 5, 7},
       {35, 5, 7},
       "image3d_t",
       "(int4)(i % 35, i / 35 % 5, i / 175, 0)"}};
  for (Type type : types) {
    Ints contents = counting(type.region[0] * type.region[1] * type.region[2]);
    const auto make = [&](Ints texels) {
      if (type.description.image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER)
        return image(kInts, type.description, texels.data());
      type.description.buffer = buffer(texels);
      return image(kInts, type.description);
    };
    cl_mem to = make(Ints(contents.size()));
    run(with(build("#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
                   "kernel void k(read_only " +
                   type.name + " a, write_only " + type.name +
                   " b) {"
                   "  int i = get_global_id(0);"
                   "  write_imagei(b, " +
                   type.coordinate + ", read_imagei(a, " + type.coordinate +
                   ") + get_image_width(a)); }"),
             make(contents), to),
        contents.size());
    for (int& texel : contents) texel += static_cast<int>(type.region[0]);
    EXPECT_EQ(texels_of(to, type.region), contents) << type.name;
  }
}

TEST_F(Images, FillsCopiesAndMappingsAgreeOnWhereTexelsLie) {
  Ints contents = counting(size_t{4} * 3 * 2);
  cl_mem volume = image(kInts, {CL_MEM_OBJECT_IMAGE3D, 4, 3, 2}, contents.data());
  Ints zeros(6);
  cl_mem flat = image(kInts, {CL_MEM_OBJECT_IMAGE2D, 3, 2}, zeros.data());
  const Sizes corner{2, 1, 1}, square{2, 2, 1}, right{1, 0, 0}, texel{1, 1, 1};
  const int color[4] = {-5};
  EXPECT_OK(
      clEnqueueFillImage(queue, volume, color, corner.data(), texel.data(), 0, nullptr, nullptr));
  size_t row_pitch = 0, slice_pitch = 0;
  auto* mapped = static_cast<int*>(clEnqueueMapImage(queue, volume, CL_TRUE, CL_MAP_WRITE,
                                                     corner.data(), square.data(), &row_pitch,
                                                     &slice_pitch, 0, nullptr, nullptr, nullptr));
  mapped[row_pitch / sizeof(int)] *= 10;
  EXPECT_OK(clEnqueueUnmapMemObject(queue, volume, mapped, 0, nullptr, nullptr));
  EXPECT_OK(clEnqueueCopyImage(queue, volume, flat, corner.data(), right.data(), square.data(), 0,
                               nullptr, nullptr));
  EXPECT_THAT(texels_of(flat, {3, 2, 1}), ElementsAre(0, -5, 19, 0, 220, 23));
}

TEST_F(Images, SamplersFilterAndGiveEachFormatItsBorder) {
  cl_kernel kernel = build(
      "kernel void k(read_only image2d_t image, sampler_t sampler, global int* out) {"
      "  const sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | "
      "CLK_FILTER_NEAREST;"
      "  out[0] = read_imagef(image, sampler, (float2)(1, 0.5f)).x;"
      "  out[1] = read_imagef(image, sampler, (float2)(-3, 0.5f)).w;"
      "  out[2] = read_imagef(image, repeat, (float2)(1.25f, 0.5f)).x; }");
  cl_sampler sampler =
      keep(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, nullptr),
           clReleaseSampler);
  float texels[] = {10, 20, 0, 9, 20, 0, 0, 9};
  cl_mem out = buffer(Ints(3));
  run(with(kernel, image({CL_R, CL_FLOAT}, {CL_MEM_OBJECT_IMAGE2D, 2, 1}, texels), sampler, out),
      1);
  EXPECT_THAT(read(out), ElementsAre(15, 1, 10));
  run(with(kernel, image({CL_RGBA, CL_FLOAT}, {CL_MEM_OBJECT_IMAGE2D, 2, 1}, texels), sampler, out),
      1);
  EXPECT_THAT(read(out), ElementsAre(15, 0, 10));
}

TEST_F(Images, OpenCl3HasReadWriteImagesGenericPointersAndAtomics) {
  Ints contents = counting(4);
  cl_mem texels = image(kInts, {CL_MEM_OBJECT_IMAGE2D, 4, 1}, contents.data());
  cl_mem sum = buffer({0});
  cl_program program = from_source(
      "void add(atomic_int* to, int n) { atomic_fetch_add(to, n); }"
      "kernel void k(read_write image2d_t image, global atomic_int* sum) {"
      "  int2 at = (int2)(get_global_id(0), 0);"
      "  int4 texel = read_imagei(image, at);"
      "  write_imagei(image, at, texel * 3);"
      "  add(sum, texel.x); }");
  run(with(kernel_of(program, "-cl-std=CL3.0"), texels, sum), 4);
  EXPECT_THAT(texels_of(texels, {4, 1, 1}), ElementsAre(0, 3, 6, 9));
  EXPECT_THAT(read(sum), ElementsAre(6));
}

TEST_F(Images, BadArgumentsGetTheirCodes) {
  const auto create = [&](cl_image_format format, cl_image_desc description) {
    return error_of(clCreateImage, context, 0, &format, &description, nullptr);
  };
  EXPECT_EQ(create({CL_RGBA, CL_UNORM_SHORT_565}, {CL_MEM_OBJECT_IMAGE1D, 4}),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  EXPECT_EQ(create({CL_RGB, CL_UNORM_SHORT_565}, {CL_MEM_OBJECT_IMAGE1D, 4}),
            CL_IMAGE_FORMAT_NOT_SUPPORTED);
  EXPECT_EQ(create(kInts, {CL_MEM_OBJECT_IMAGE2D, 4, 16385}), CL_INVALID_IMAGE_SIZE);
  EXPECT_EQ(create(kInts, {CL_MEM_OBJECT_BUFFER, 4}), CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(create(kInts, {CL_MEM_OBJECT_IMAGE3D, 2048, 2048, 2048}),
            CL_MEM_OBJECT_ALLOCATION_FAILURE);
  const Sizes origin{0, 0, 1}, region{1, 1, 1};
  int texel = 0;
  EXPECT_EQ(clEnqueueReadImage(queue, image(kInts, {CL_MEM_OBJECT_IMAGE2D, 4, 4}), CL_TRUE,
                               origin.data(), region.data(), 0, 0, &texel, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
}

}  // namespace
}  // namespace genvk::opencl
