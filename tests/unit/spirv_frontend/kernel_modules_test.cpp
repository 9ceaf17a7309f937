// What a driver sees of OpenCL C: signatures, linking, refusals, and where memory ends up.
// tests/system/kernels checks results on the GPUs.

#include <random>

#include "gen_ir/passes.h"
#include "tests/unit/spirv_frontend/kernel_fixture.h"

namespace genvk::spirv {
namespace {

using abi::ArgumentKind;
using ir::Op;
using testing::ElementsAre;
using testing::HasSubstr;

Words link(std::initializer_list<Words> modules, LinkResult result = LinkResult::Executable) {
  const std::vector<std::span<const uint32_t>> views(modules.begin(), modules.end());
  return link_modules(views, result);
}

size_t read_only_loads(const ir::Shader& shader) {
  size_t found = 0;
  for (const ir::Value value : shader.function)
    found += shader.function[value].has_flag(ir::kReadOnly);
  return found;
}

TEST_F(KernelSource, ASignatureDescribesEachArgument) {
  const ModuleInfo info = describe_module(build(R"(
    typedef struct { char tag; float3 point; } Padded;
    kernel void other() { local int unrelated[100]; unrelated[0] = 1; }
    kernel __attribute__((reqd_work_group_size(4, 2, 1)))
    void k(global const int* restrict in, char c, Padded padded, local long8* shared,
           write_only image2d_array_t image, sampler_t sampler, constant float* weights) {
      local short own[5];
      own[c] = 1;
    })"));
  ASSERT_EQ(info.kernels.size(), 2);
  EXPECT_EQ(info.pointer_bytes, 8);
  const abi::KernelSignature& kernel = info.kernels[1];
  EXPECT_EQ(kernel.attributes, "reqd_work_group_size(4,2,1)");
  EXPECT_THAT(kernel.required_local_size, ElementsAre(4, 2, 1));
  std::vector<std::tuple<std::string, std::string, ArgumentKind, uint32_t>> arguments;
  for (const abi::KernelArgument& each : kernel.arguments) {
    arguments.emplace_back(each.name, each.type_name, each.kind, each.bytes);
  }
  EXPECT_EQ(arguments,
            decltype(arguments)({{"in", "int*", ArgumentKind::GlobalBuffer, 8},
                                 {"c", "char", ArgumentKind::Value, 1},
                                 {"padded", "Padded", ArgumentKind::Value, 32},
                                 {"shared", "long8*", ArgumentKind::LocalMemory, 0},
                                 {"image", "image2d_array_t", ArgumentKind::Image, 12},
                                 {"sampler", "sampler_t", ArgumentKind::Sampler, 4},
                                 {"weights", "float*", ArgumentKind::ConstantBuffer, 8}}));
  EXPECT_TRUE(kernel.arguments[0].is_const && kernel.arguments[0].is_restrict);
  EXPECT_EQ(kernel.arguments[4].image_shape, abi::ImageShape::Array2D);
  EXPECT_EQ(kernel.arguments[4].image_access, abi::ImageAccess::WriteOnly);
  EXPECT_EQ(kernel.static_local_bytes, 10);
  EXPECT_EQ(abi::local_memory_bytes(kernel, Words{9, 9, 9, 100}), 64 + 100);
}

TEST_F(KernelSource, LinkingResolvesFunctionsAndConstantsInAnyOrder) {
  const std::string header = "inline int twice(int x) { return 2 * x; }\n";
  const Words user = build(header + R"(
    extern constant int table[3];
    constant int* constant last = table + 2;
    int pick(long);
    kernel void k(global int* data) {
      data[get_local_id(0)] = twice(pick(get_local_id(0))) + table[0];
      if (get_local_id(0) == 7) data[7] = last - table;
    })");
  const Words data = build("constant int table[3] = {100, 20, 30};");
  const Words code = build(header + R"(
    extern constant int table[3];
    int pick(long i) { switch (i) { case 1: return table[1]; case 2: return twice(4); } return 0; })");
  const Words library = link({user, code}, LinkResult::Library);
  EXPECT_THAT(run_kernel(lower_kernel(link({library, data})), Words(8)),
              ElementsAre(100, 140, 116, 100, 100, 100, 100, 2));
  EXPECT_THAT(error_of([&] { link({library}); }), HasSubstr("\"table\" is used but not defined"));
  EXPECT_THAT(error_of([&] { link({user, data}); }), HasSubstr("\"pick\" is used but not defined"));
  EXPECT_THAT(error_of([&] { link({library, data, data}); }),
              HasSubstr("\"table\" is defined twice"));
  EXPECT_THAT(error_of([&] { link({data, build("void f() {}", "hsw")}); }), HasSubstr("width"));
}

TEST_F(KernelSource, AStructThatIsOnlyReadStaysInTheArguments) {
  ir::Shader shader = lower_kernel(build(R"(
    typedef struct { int count; float weights[25]; } Filter;
    float weight(Filter filter, int i) { return filter.weights[i]; }
    kernel void k(global float* out, Filter filter) {
      const Filter copy = filter;
      out[filter.count] = weight(copy, get_local_id(0));
    })"));
  ir::lower_arguments(shader, {});
  EXPECT_EQ(count(shader, Op::LoadVariable), 0);
  EXPECT_EQ(count(shader, Op::PushedIndirect), 1);
  EXPECT_EQ(count(shader, Op::Pushed), 1);
}

TEST_F(KernelSource, PrivateMemoryEndsInRegisters) {
  const Words module = build(R"(
    typedef union { uint words[100]; uchar bytes[400]; } Block;
    typedef struct { global uint* out; Block* block; } Job;
    void finish(Job* job) { job->out[get_local_id(0)] = job->block->words[99]; }
    kernel void k(global uint* out) {
      const uchar table[] = {1, 2, 3, 4, 5, 6, 7, 8};
      Block block = {{0}};
      block.bytes[397] = table[get_local_id(0)];
      Job job = {out, &block}, copy = job;
      finish(&copy);
    })");
  ir::Shader shader = lower_kernel(module);
  ir::lower_variables(shader, {});
  EXPECT_EQ(shader.scratch_bytes, 0);
  EXPECT_EQ(count(shader, Op::Select), 0);
  EXPECT_THAT(run_kernel(shader, Words(8)),
              ElementsAre(256, 512, 768, 1024, 1280, 1536, 1792, 2048));
}

TEST_F(KernelSource, APointerMayStartBeforeItsTable) {
  const Words module = build(R"(
    kernel void k(global int* out) {
      const int table[] = {2, 3, 5, 7, 11, 13, 17, 19};
      const int* from_one = table - 1;
      out[get_local_id(0)] = from_one[get_local_id(0) + 1];
    })");
  EXPECT_THAT(run_kernel(lower_kernel(module), Words(8)), ElementsAre(2, 3, 5, 7, 11, 13, 17, 19));
}

TEST_F(KernelSource, ATracedPointerNeedsNoAddressAndNoWideArithmetic) {
  ir::Shader shader = lower_kernel(build(R"(
    kernel void k(global int* a, global int* b, int n) {
      for (global int* p = a + n; p != a; --p) (n & 1 ? a : b)[p - a] = *p;
    })"));
  ir::remove_dead_code(shader, {});
  EXPECT_EQ(count(shader, Op::LoadArgument), 1);
  for (const ir::Value value : shader.function) {
    if (shader.function.op(value) != Op::Phi) continue;
    EXPECT_EQ(shader.function.type(value), ir::Type::B32);
  }
}

TEST_F(KernelSource, ABufferIsReadOnlyOnlyIfNoOtherArgumentCanBeTheSame) {
  const Words module = build(R"(
    kernel void plain(global int* out, global const int* in) { *out = *in; }
    kernel void restricted(global int* out, global const int* restrict in) { *out = *in; }
    kernel void either(global int* a, global int* b, int c) { *(c ? a : b) = *a; })");
  EXPECT_EQ(read_only_loads(lower_kernel(module, {.name = "plain"})), 0);
  EXPECT_EQ(read_only_loads(lower_kernel(module, {.name = "plain", .has_distinct_buffers = true})),
            1);
  EXPECT_EQ(read_only_loads(lower_kernel(module, {.name = "restricted"})), 1);
  EXPECT_EQ(read_only_loads(lower_kernel(module, {.name = "either", .has_distinct_buffers = true})),
            0);
}

TEST_F(KernelSource, AGenericPointerFindsItsMemoryAtRunTime) {
  const Words module = build_with_generic_pointers(R"(
    kernel void k(global int* data) {
      local int shared[8];
      const int id = get_local_id(0);
      int own = 10;
      shared[id] = 20;
      data[id] = 30;
      int* p = id % 3 == 0 ? (int*)&own : id % 3 == 1 ? (int*)&shared[id] : (int*)&data[id];
      *p += 1;
      const int space = to_private(p) ? 100 : to_local(p) ? 200 : to_global(p) ? 300 : 0;
      data[id] = 1000 * *p + space + own + shared[id] + data[id];
    })");
  EXPECT_THAT(run_kernel(lower_kernel(module), Words(8)),
              ElementsAre(11161, 21261, 31361, 11161, 21261, 31361, 11161, 21261));
}

TEST_F(KernelSource, EachRefusalNamesItsCause) {
  const Words module = build(R"(
    int forever(int x) { return x ? forever(x - 1) : 0; }
    kernel void recursive(global int* out) { *out = forever(*out); }
    kernel void shared(local int* memory) {}
    kernel void large(global int* out) { int own[70000]; own[*out] = 1; *out = own[1]; }
    kernel __attribute__((reqd_work_group_size(4, 1, 1))) void sized() {})");
  const auto refusal_of = [&](const KernelOptions& options) {
    return error_of([&] { lower_kernel(module, options); });
  };
  EXPECT_THAT(refusal_of({.name = "recursive"}), HasSubstr("recursion"));
  EXPECT_THAT(refusal_of({.name = "shared", .local_argument_bytes = Words{65537}}),
              HasSubstr("65536 bytes of local memory"));
  EXPECT_THAT(refusal_of({.name = "large"}), HasSubstr("262144 bytes in a private variable"));
  EXPECT_THAT(refusal_of({.name = "sized"}), HasSubstr("reqd_work_group_size"));
  EXPECT_THAT(refusal_of({.name = "absent"}), HasSubstr("no kernel \"absent\""));
  EXPECT_THAT(error_of([] { describe_module(assemble(Source{})); }), HasSubstr("not OpenCL's"));
}

/// Returns false if the module is refused. What is accepted must be valid IR, before and after its
/// pointers are lowered.
bool is_accepted(const Words& module, const std::string& kernel) {
  ir::Shader shader;
  try {
    shader = translate_kernel(link({module}), {.name = kernel, .local_size = {8, 2, 1}}).shader;
  } catch (const ir::CompileError&) {
    return false;
  }
  ir::verify(shader);
  ir::lower_pointers(shader, {});
  ir::verify(shader);
  return true;
}

TEST_F(KernelSource, AMutatedModuleIsRefusedOrGivesValidIr) {
  const char* setting = std::getenv("GENVK_TEST_MUTATIONS");
  const int rounds = setting != nullptr ? std::stoi(setting) : 1000;
  std::mt19937 random(3);
  int accepted = 0;
  for (const std::string name : {"arguments", "floats_and_images", "flow", "pointers"}) {
    const Words module = build("#include \"" KERNEL_CASES "/" + name + ".cl\"");
    const std::vector<abi::KernelSignature> kernels = describe_module(module).kernels;
    for (int round = 0; round < rounds; ++round) {
      Words words = module;
      uint32_t& word = words[random() % words.size()];
      const uint32_t choices[] = {words[random() % words.size()], word + 1, word - 1,
                                  static_cast<uint32_t>(random() % words[3]),
                                  word ^ (1U << random() % 32)};
      word = choices[random() % std::size(choices)];
      ASSERT_NO_THROW(accepted += is_accepted(words, kernels[random() % kernels.size()].name))
          << name << ", round " << round;
    }
  }
  EXPECT_GT(accepted, rounds);
}

}  // namespace
}  // namespace genvk::spirv
