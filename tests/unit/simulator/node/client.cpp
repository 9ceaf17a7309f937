#include "tests/unit/simulator/node/client.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xf86drm.h>

#include <cstring>

#include "hardware/commands/memory_setup.h"
#include "hardware/commands/state.h"
#include "hardware/isa/encoding.h"

namespace genvk::sim {
namespace {

constexpr char kBodyPassed[] = "the body passed";

}  // namespace

Outcome run_gensim(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), GENSIM);
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  int ends[2];
  EXPECT_EQ(pipe2(ends, O_CLOEXEC), 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    _exit(execv(words[0], words.data()));
  }
  close(ends[1]);
  Outcome outcome;
  char chunk[4096];
  for (ssize_t size = 0; (size = read(ends[0], chunk, sizeof chunk)) > 0;)
    outcome.output.append(chunk, size);
  close(ends[0]);
  waitpid(child, &outcome.status, 0);
  outcome.status = WIFEXITED(outcome.status) ? WEXITSTATUS(outcome.status) : -1;
  return outcome;
}

Outcome under_gensim(std::vector<std::string> options, const std::function<void(Client&)>& body) {
  if (std::getenv("GENSIM_ROOT") != nullptr) {
    alarm(60);
    Client client;
    body(client);
    if (!testing::Test::HasFailure()) std::puts(kBodyPassed);
    std::exit(0);
  }
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  options.insert(options.end(),
                 {"--", "/proc/" + std::to_string(getpid()) + "/exe",
                  std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name()});
  Outcome outcome = run_gensim(std::move(options));
  EXPECT_TRUE(outcome.output.find(kBodyPassed) != std::string::npos) << outcome.output;
  return outcome;
}

void on_gpu(const std::string& gpu, const std::function<void(Client&)>& body) {
  const Outcome outcome = under_gensim({"--gpu", gpu}, body);
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

void expect_fault(const std::string& gpu, const std::string& message,
                  const std::function<void(Client&)>& body) {
  const Outcome outcome = under_gensim({"--gpu", gpu, "--budget", "10000"}, [&](Client& client) {
    body(client);
    client.run();
    EXPECT_EQ(client.hangs(), 1);
  });
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, testing::HasSubstr(message));
}

std::vector<hw::Instruction> empty_kernel() {
  using hw::Type;
  constexpr unsigned kPayload = hw::kFirstEndOfThreadRegister;
  return {{.opcode = hw::Opcode::Mov,
           .exec_size = 8,
           .no_mask = true,
           .dst = hw::grf(kPayload, 0, Type::UD, hw::stride(1)),
           .src = {hw::grf(0, 0, Type::UD, {8, 8, 1})}},
          {.opcode = hw::Opcode::Send,
           .exec_size = 8,
           .no_mask = true,
           .send = {.function = hw::SharedFunction::ThreadSpawner,
                    .end_of_thread = true,
                    .descriptor = 0x02000010},
           .dst = hw::null_destination(Type::UD),
           .src = {hw::grf(kPayload, 0, Type::UD, {8, 8, 1})}}};
}

Client::Client()
    : descriptor(open("/dev/dri/renderD128", O_RDWR)),
      gpu(hw::find_gpu(parameter(I915_PARAM_CHIPSET_ID))),
      gen(gpu->traits.gen) {
  data = create_buffer();
}

int Client::call(unsigned long request, void* argument) const {
  return drmIoctl(descriptor, request, argument) == 0 ? 0 : errno;
}

int Client::parameter(int name) const {
  int value = 0;
  drm_i915_getparam request{name, &value};
  const int error = call(DRM_IOCTL_I915_GETPARAM, &request);
  return error == 0 ? value : -error;
}

Buffer Client::create_buffer() {
  drm_i915_gem_create create{.size = kBufferBytes};
  EXPECT_EQ(call(DRM_IOCTL_I915_GEM_CREATE, &create), 0);
  drm_i915_gem_mmap_offset map{.handle = create.handle, .flags = I915_MMAP_OFFSET_WC};
  EXPECT_EQ(call(DRM_IOCTL_I915_GEM_MMAP_OFFSET, &map), 0);
  void* pages =
      mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, map.offset);
  next_address_ += 2 * kBufferBytes;
  objects.push_back(
      {.handle = create.handle, .offset = next_address_, .flags = EXEC_OBJECT_PINNED});
  return {create.handle, next_address_, static_cast<uint32_t*>(pages)};
}

uint32_t Client::create_sync_object() const {
  uint32_t handle = 0;
  EXPECT_EQ(drmSyncobjCreate(descriptor, 0, &handle), 0);
  return handle;
}

int Client::wait(const Buffer& buffer, int64_t timeout_ns) const {
  drm_i915_gem_wait request{.bo_handle = buffer.handle, .timeout_ns = timeout_ns};
  return call(DRM_IOCTL_I915_GEM_WAIT, &request);
}

uint32_t Client::hangs() const {
  drm_i915_reset_stats statistics{.ctx_id = context};
  EXPECT_EQ(call(DRM_IOCTL_I915_GET_RESET_STATS, &statistics), 0);
  return statistics.batch_active;
}

void Client::emit(const cmd::Packet& packet) {
  commands.insert(commands.end(), packet.dwords().begin(), packet.dwords().end());
}

void Client::store(uint64_t address, uint32_t value) {
  namespace store = cmd::mi_store_data_imm;
  emit(packet(store::kLayout).set(store::kAddress, address).set(store::kValue, value));
}

void Client::load_register(uint32_t offset, uint32_t value) {
  namespace load = cmd::mi_load_register_imm;
  emit(packet(load::kLayout).set(load::kRegister, offset).set(load::kValue, value));
}

void Client::store_register(uint32_t offset, uint64_t address) {
  namespace store = cmd::mi_store_register_mem;
  emit(packet(store::kLayout).set(store::kRegister, offset).set(store::kAddress, address));
}

void Client::stall() {
  namespace pc = cmd::pipe_control;
  emit(packet(pc::kLayout).set(pc::kCommandStreamerStall, 1).set(pc::kStallAtScoreboard, 1));
}

void Client::wait_for(const Buffer& gate) {
  namespace wait = cmd::mi_semaphore_wait;
  emit(packet(wait::kLayout)
           .set(wait::kPoll, 1)
           .set(wait::kCompare, wait::Compare::Equal)
           .set(wait::kValue, 1)
           .set(wait::kAddress, gate.address));
}

void Client::set_up_kernel(const std::vector<hw::Instruction>& kernel, uint32_t shared_bytes) {
  namespace idd = cmd::interface_descriptor;
  namespace load = cmd::media_interface_descriptor_load;
  namespace sba = cmd::state_base_address;
  namespace select = cmd::pipeline_select;
  constexpr uint32_t kKernelOffset = 64;
  const Buffer heap = create_buffer();
  const std::vector<uint8_t> code = hw::assemble(kernel, gpu->traits, hw::Compaction::Off);
  std::memcpy(heap.dwords + kKernelOffset / 4, code.data(), code.size());
  cmd::Packet state = packet(idd::kLayout).set(idd::kKernel, kKernelOffset).set(idd::kThreads, 1);
  std::ranges::copy(
      state.set(idd::kSharedSize, cmd::encode_shared_size(gen, shared_bytes)).dwords(),
      heap.dwords);

  emit(packet(select::kLayout)
           .set(select::kMask, 3)
           .set(select::kPipeline, select::Pipeline::Gpgpu));
  cmd::Packet bases = packet(sba::kLayout);
  for (const sba::Heap* fields : {&sba::kDynamic, &sba::kInstruction}) {
    bases.set(fields->modify, 1)
        .set(fields->base, heap.address)
        .set(fields->modify_limit, 1)
        .set(fields->size, 1);
  }
  emit(bases);
  emit(packet(cmd::media_vfe_state::kLayout).set(cmd::media_vfe_state::kGpgpuMode, 1));
  emit(packet(load::kLayout).set(load::kBytes, state.bytes()));
}

cmd::Packet Client::walker(uint32_t groups) const {
  namespace walker = cmd::gpgpu_walker;
  cmd::Packet command = packet(walker::kLayout);
  command.set(walker::kEndX, groups).set(walker::kEndY, 1).set(walker::kEndZ, 1);
  return command.set(walker::kRightMask, 0xff).set(walker::kBottomMask, 0xffffffff);
}

int Client::submit(const std::function<void(drm_i915_gem_execbuffer2&)>& adjust) {
  emit(packet(cmd::mi_batch_buffer_end::kLayout));
  if (commands.size() % 2 != 0) emit(packet(cmd::mi_noop::kLayout));
  last_batch = create_buffer();
  std::ranges::copy(commands, last_batch.dwords);
  drm_i915_gem_execbuffer2 request{.buffers_ptr = reinterpret_cast<uint64_t>(objects.data()),
                                   .buffer_count = static_cast<uint32_t>(objects.size()),
                                   .batch_len = static_cast<uint32_t>(commands.size() * 4),
                                   .rsvd1 = context};
  commands.clear();
  if (adjust) adjust(request);
  const int error = call(DRM_IOCTL_I915_GEM_EXECBUFFER2_WR, &request);
  out_fence = static_cast<int>(request.rsvd2 >> 32);
  objects.pop_back();
  return error;
}

void Client::run() {
  EXPECT_EQ(submit(), 0);
  EXPECT_EQ(wait(last_batch), 0);
}

}  // namespace genvk::sim
