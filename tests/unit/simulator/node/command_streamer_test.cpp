// What batches do, and the faults that wrong ones give.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "hardware/commands/memory_setup.h"
#include "hardware/commands/registers.h"
#include "hardware/isa/messages.h"
#include "tests/unit/simulator/node/client.h"

namespace genvk::sim {
namespace {

namespace reg = cmd::reg;
namespace walker = cmd::gpgpu_walker;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<uint32_t> results(const Client& client, size_t count) {
  return {client.data.dwords, client.data.dwords + count};
}

void set_up_l3(Client& client) {
  for (const cmd::RegisterWrite& write : cmd::l3_setup(*client.gpu, true))
    client.load_register(write.offset, write.value);
}

std::vector<hw::Instruction> kernel_that_writes_shared_memory(const Client& client) {
  using hw::Type;
  const hw::Message write{.kind = hw::MessageKind::UntypedWrite,
                          .surface = hw::kSharedLocalMemory,
                          .simd = 8,
                          .channels = 1};
  std::vector<hw::Instruction> kernel = empty_kernel();
  kernel.insert(kernel.begin(), {{.opcode = hw::Opcode::Mov,
                                  .exec_size = 16,
                                  .no_mask = true,
                                  .dst = hw::grf(2, 0, Type::UD, hw::stride(1)),
                                  .src = {hw::immediate(Type::UD, 0)}},
                                 {.opcode = hw::Opcode::Send,
                                  .exec_size = 8,
                                  .send = hw::describe(write, client.gpu->traits),
                                  .dst = hw::null_destination(Type::UD),
                                  .src = {hw::grf(2, 0, Type::UD, {8, 8, 1})}}});
  return kernel;
}

cmd::Packet jump(const Client& client, uint64_t address) {
  namespace start = cmd::mi_batch_buffer_start;
  return client.packet(start::kLayout).set(start::kPerProcess, 1).set(start::kAddress, address);
}

TEST(Commands, AnImmediateQwordMayStartAtAnyDword) {
  on_gpu("skl", [](Client& client) {
    namespace store = cmd::mi_store_data_imm;
    client.store(client.data.address, 1);
    client.emit(client.packet(store::kQwordLayout)
                    .set(store::kAddress, client.data.address + 4)
                    .set(store::kValue, 2)
                    .set(store::kValueHigh, 3));
    client.run();
    EXPECT_THAT(results(client, 3), ElementsAre(1, 2, 3));
  });
}

TEST(Commands, MathIs64BitsWide) {
  on_gpu("hsw", [](Client& client) {
    namespace math = cmd::mi_math;
    using math::Op;
    const uint32_t inputs[] = {1, 0, 3, 0};
    for (uint32_t i = 0; i < 4; ++i) client.load_register(reg::general(0) + 4 * i, inputs[i]);
    client.commands.insert(
        client.commands.end(),
        {cmd::header(math::kLayout, 6), math::instruction(Op::Load, math::kSourceA, 0),
         math::instruction(Op::Load, math::kSourceB, 1), math::instruction(Op::Subtract),
         math::instruction(Op::Store, 0, math::kAccumulator),
         math::instruction(Op::StoreInverted, 1, math::kCarryFlag)});
    for (uint32_t i = 0; i < 4; ++i)
      client.store_register(reg::general(0) + 4 * i, client.data.address + 4 * i);
    client.run();
    EXPECT_THAT(results(client, 4), ElementsAre(0xfffffffe, 0xffffffff, 0, 0));
  });
}

TEST(Commands, ASecondLevelBatchReturns) {
  on_gpu("skl", [](Client& client) {
    namespace copy = cmd::mi_copy_mem_mem;
    const Buffer callee = client.create_buffer();
    client.store(client.data.address, 4);
    client.emit(client.packet(cmd::mi_batch_buffer_end::kLayout));
    std::ranges::copy(std::exchange(client.commands, {}), callee.dwords);
    client.emit(jump(client, callee.address).set(cmd::mi_batch_buffer_start::kSecondLevel, 1));
    client.emit(client.packet(copy::kLayout)
                    .set(copy::kSource, client.data.address)
                    .set(copy::kDestination, client.data.address + 4));
    client.run();
    EXPECT_THAT(results(client, 2), ElementsAre(4, 4));
  });
}

TEST(Commands, PipeControlWritesValuesAndTimestamps) {
  on_gpu("ivb", [](Client& client) {
    namespace pc = cmd::pipe_control;
    cmd::Packet write =
        client.packet(pc::kLayout).set(pc::kCommandStreamerStall, 1).set(pc::kValue, 0x2'0000'0001);
    client.emit(write.set(pc::kPostSync, pc::PostSync::WriteImmediate)
                    .set(pc::kAddress, client.data.address));
    client.emit(write.set(pc::kPostSync, pc::PostSync::WriteTimestamp)
                    .set(pc::kAddress, client.data.address + 8));
    drm_i915_reg_read before{reg::kTimestamp | I915_REG_READ_8B_WA};
    drm_i915_reg_read after = before;
    EXPECT_EQ(client.call(DRM_IOCTL_I915_REG_READ, &before), 0);
    client.run();
    EXPECT_EQ(client.call(DRM_IOCTL_I915_REG_READ, &after), 0);
    EXPECT_THAT(results(client, 2), ElementsAre(1, 2));
    EXPECT_LE(client.data.dwords[2] - static_cast<uint32_t>(before.val),
              static_cast<uint32_t>(after.val - before.val));
  });
}

TEST(Walker, IndirectDimensionsAndThePredicateDecideWhatRuns) {
  on_gpu("ivb", [](Client& client) {
    namespace predicate = cmd::mi_predicate;
    client.set_up_kernel(empty_kernel());
    for (const uint32_t offset : {reg::kDispatchX, reg::kDispatchY, reg::kDispatchZ})
      client.load_register(offset, 2);
    for (uint32_t i = 0; i < 4; ++i) client.load_register(reg::kPredicateSource0 + 4 * i, 0);
    uint64_t address = client.data.address;
    for (const predicate::Load load : {predicate::Load::LoadInverted, predicate::Load::Load}) {
      client.emit(client.packet(predicate::kLayout)
                      .set(predicate::kCompare, predicate::Compare::SourcesEqual)
                      .set(predicate::kLoad, load));
      client.emit(client.walker(1)
                      .set(walker::kIndirect, 1)
                      .set(walker::kPredicated, 1)
                      .set(walker::kRightMask, 7));
      client.store_register(reg::kComputeInvocations, std::exchange(address, address + 4));
    }
    client.run();
    EXPECT_THAT(results(client, 2), ElementsAre(0, 8 * 3));
  });
}

TEST(Walker, StatisticsAndKernelsAreWritten) {
  const std::string folder = testing::TempDir() + "node_test_" + std::to_string(getpid());
  const Outcome outcome = under_gensim(
      {"--gpu", "bxt", "--dump-kernels", folder, "--stats", folder + ".json"}, [](Client& client) {
        client.set_up_kernel(empty_kernel());
        client.emit(client.walker(3));
        client.run();
        drm_i915_gem_mmap_offset cached{.handle = client.data.handle, .flags = I915_MMAP_OFFSET_WB};
        EXPECT_EQ(client.call(DRM_IOCTL_I915_GEM_MMAP_OFFSET, &cached), 0);
        client.emit(client.walker(1));
        client.run();
        drm_i915_gem_caching snoop{client.data.handle, I915_CACHING_CACHED};
        EXPECT_EQ(client.call(DRM_IOCTL_I915_GEM_SET_CACHING, &snoop), 0);
        client.emit(client.walker(1));
        client.run();
      });
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  std::vector<std::string> lines;
  std::ifstream stats(folder + ".json");
  for (std::string line; std::getline(stats, line);) lines.push_back(line);
  EXPECT_THAT(
      lines,
      ElementsAre(
          HasSubstr(R"({"simd":8,"threads":3,"instructions":6,"sends":3,"scratch_bytes":0,)"),
          HasSubstr(R"("cached_unsnooped_mappings":1,)"),
          HasSubstr(R"("cached_unsnooped_mappings":0,)")));
  std::vector<uintmax_t> sizes;
  for (const auto& file : std::filesystem::directory_iterator(folder))
    sizes.push_back(file.file_size());
  EXPECT_THAT(sizes, ElementsAre(2 * hw::kInstructionBytes));
  std::filesystem::remove_all(folder);
  std::filesystem::remove(folder + ".json");
}

TEST(Faults, AnObjectLeftOutOfTheSubmission) {
  expect_fault("skl", "the destination at 0x108000 is in no object of the submission",
               [](Client& client) {
                 client.store(client.data.address, 1);
                 client.run();
                 client.objects.clear();
                 client.store(client.data.address, 2);
               });
}

TEST(Faults, A3dPrimitiveButNot3dState) {
  expect_fault("skl", "3DPRIMITIVE at 0x110008: the 3D pipeline is not simulated",
               [](Client& client) {
                 client.emit(client.packet(cmd::cc_state_pointers::kLayout));
                 client.emit(client.packet(cmd::primitive_3d::kLayout));
               });
}

TEST(Faults, ACommandOfALaterGeneration) {
  expect_fault("hsw", "this GPU lacks the command", [](Client& client) {
    client.emit({hw::kBroadwell.gen, cmd::mi_copy_mem_mem::kLayout});
  });
}

TEST(Faults, ACommandWithAnotherGenerationsLength) {
  expect_fault("skl", "16 dwords long, and should be 19", [](Client& client) {
    client.emit({hw::kBroadwell.gen, cmd::state_base_address::kLayout});
  });
}

TEST(Faults, ABatchThatLoops) {
  expect_fault("skl", "the batch hangs", [](Client& client) {
    client.emit(jump(client, client.data.address));
    std::ranges::copy(client.commands, client.data.dwords);
  });
}

TEST(Faults, AKernelThatLoops) {
  expect_fault("skl", "GPGPU_WALKER at", [](Client& client) {
    std::vector<hw::Instruction> kernel = empty_kernel();
    kernel.insert(kernel.begin() + 1, {.opcode = hw::Opcode::While, .exec_size = 8, .jip = -16});
    client.set_up_kernel(kernel);
    client.emit(client.walker(1));
  });
}

TEST(Faults, AWalkerWithoutState) {
  expect_fault("skl", "the GPGPU pipeline is not selected",
               [](Client& client) { client.emit(client.walker(1)); });
}

TEST(Faults, StateThatChangesUnderAWalker) {
  expect_fault("skl", "MEDIA_VFE_STATE at 0x118138: the front end's state changes under a walker",
               [](Client& client) {
                 client.set_up_kernel(empty_kernel());
                 client.emit(client.walker(1));
                 client.stall();
                 client.emit(client.packet(cmd::media_vfe_state::kLayout));
                 client.emit(client.walker(1));
                 client.emit(client.packet(cmd::media_vfe_state::kLayout));
               });
}

TEST(Faults, AnEmptyIndirectWalkerOnGen7) {
  expect_fault("hsw", "a dimension of zero hangs", [](Client& client) {
    client.set_up_kernel(empty_kernel());
    for (const uint32_t offset : {reg::kDispatchX, reg::kDispatchY, reg::kDispatchZ})
      client.load_register(offset, 0);
    client.emit(client.walker(1).set(walker::kIndirect, 1));
  });
}

TEST(Faults, SharedMemoryWithoutItsPartOfL3) {
  expect_fault("skl", "L3 has no partition for it", [](Client& client) {
    client.set_up_kernel(kernel_that_writes_shared_memory(client), 4096);
    client.emit(client.walker(1));
  });
}

TEST(CommandParser, AllowsTheL3SetUp) {
  on_gpu("ivb", [](Client& client) {
    set_up_l3(client);
    client.set_up_kernel(kernel_that_writes_shared_memory(client), 4096);
    client.emit(client.walker(1));
    client.run();
    EXPECT_EQ(client.hangs(), 0);
  });
}

TEST(CommandParser, OneForbiddenRegisterLosesEveryWrite) {
  expect_fault("ivb", "the command parser does not allow register 0x2600", [](Client& client) {
    set_up_l3(client);
    client.set_up_kernel(kernel_that_writes_shared_memory(client), 4096);
    client.emit(client.walker(1));
    client.load_register(reg::general(0), 0);
  });
}

TEST(CommandParser, AChainedOrUnmeasuredBatchRunsUnprivileged) {
  on_gpu("hsw", [](Client& client) {
    const auto copy_through_register = [&](uint32_t value) {
      client.load_register(reg::kDispatchX, value);
      client.store_register(reg::kDispatchX, client.data.address);
      client.store(client.data.address + 4, value);
    };
    set_up_l3(client);
    copy_through_register(1);
    client.run();
    EXPECT_THAT(results(client, 2), ElementsAre(1, 1));

    const Buffer tail = client.create_buffer();
    tail.dwords[0] = cmd::mi_batch_buffer_end::kLayout.opcode;
    copy_through_register(2);
    client.emit(jump(client, tail.address));
    client.run();
    EXPECT_THAT(results(client, 2), ElementsAre(1, 2));

    copy_through_register(3);
    EXPECT_EQ(client.submit([](auto& request) { request.batch_len = 0; }), 0);
    EXPECT_EQ(client.wait(client.data), 0);
    EXPECT_THAT(results(client, 2), ElementsAre(1, 3));

    copy_through_register(4);
    EXPECT_EQ(client.submit([](auto& request) { request.batch_len = 24; }), EINVAL);
  });
}

}  // namespace
}  // namespace genvk::sim
