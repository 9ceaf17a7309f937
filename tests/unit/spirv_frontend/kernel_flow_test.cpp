// Functions without merge instructions, whose branches may go anywhere.

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "tests/unit/spirv_frontend/kernel_fixture.h"

namespace genvk::spirv {
namespace {

/// A kernel whose `body` starts in %entry, where %x is the work-item's dword of the buffer and
/// %cell points to it.
Words kernel_with(const std::string& body, uint32_t constants) {
  std::string numbers;
  for (uint32_t i = 0; i < constants; ++i)
    numbers += fmt::format("%u{0} = OpConstant %uint {0}\n", i);
  return assemble(fmt::format(R"(
    OpCapability Kernel
    OpCapability Addresses
    OpMemoryModel Physical32 OpenCL
    OpEntryPoint Kernel %main "main" %index
    OpDecorate %index BuiltIn LocalInvocationIndex
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %ptr = OpTypePointer CrossWorkgroup %uint
    %input_ptr = OpTypePointer Input %uint
    %index = OpVariable %input_ptr Input
    %action = OpTypeFunction %void %ptr
    %prime = OpConstant %uint 2654435761
    {}
    %main = OpFunction %void None %action
    %data = OpFunctionParameter %ptr
    %entry = OpLabel
    %id = OpLoad %uint %index
    %cell = OpPtrAccessChain %ptr %data %id
    %x = OpLoad %uint %cell
    {}
    OpFunctionEnd)",
                              numbers, body));
}

/// A random graph in SSA form. Each block hashes its number and the state of a dominator into a
/// state, and branches on that. When its fuel is gone it takes its first target, which lies ahead.
class RandomGraph {
 public:
  explicit RandomGraph(uint32_t seed) : random_(seed), targets_(3 + random_() % 14) {
    const uint32_t count = targets_.size();
    for (uint32_t block = 0; block + 1 < count; ++block) {
      targets_[block] = {std::min<uint32_t>(block + 1 + random_() % 2, count - 1)};
      for (uint32_t i = random_() % 5 % 4 % (2 + seed % 3); i > 0; --i) {
        targets_[block].push_back(random_() % count);
      }
    }
    for (uint32_t block = 0; block < count; ++block) dominators_.push_back(some_dominator(block));
  }

  Words module() const {
    std::string body = "OpBranch %b0\n";
    for (uint32_t block = 0; block < targets_.size(); ++block) body += text_of(block);
    return kernel_with(body, 32);
  }

  uint32_t evaluate(uint32_t x) const {
    std::vector<uint32_t> states(targets_.size());
    uint32_t state = x;
    for (uint32_t block = 0, fuel = kFuel;; fuel -= fuel != 0 ? 1 : 0) {
      state =
          (state + block + (dominators_[block] ? states[*dominators_[block]] : x)) * 2654435761U;
      states[block] = state;
      if (targets_[block].empty()) return state;
      block = targets_[block][fuel == 0 ? 0 : (state >> 20) % targets_[block].size()];
    }
  }

 private:
  static constexpr uint32_t kFuel = 20;

  bool reaches(uint32_t goal, uint32_t avoided) const {
    std::vector<bool> is_seen(targets_.size());
    for (std::vector<uint32_t> stack{0}; !stack.empty();) {
      const uint32_t block = stack.back();
      stack.pop_back();
      if (block == avoided || is_seen[block]) continue;
      is_seen[block] = true;
      stack.insert(stack.end(), targets_[block].begin(), targets_[block].end());
    }
    return is_seen[goal];
  }

  std::optional<uint32_t> some_dominator(uint32_t block) {
    std::vector<uint32_t> all;
    for (uint32_t other = 0; other < targets_.size(); ++other) {
      if (other != block && !reaches(block, other)) all.push_back(other);
    }
    return all.empty() ? std::nullopt : std::optional(all[random_() % all.size()]);
  }

  std::string phi_of(uint32_t block, const char* name, const std::string& initial) const {
    std::string phi = fmt::format("%{}_in{} = OpPhi %uint", name, block);
    if (block == 0) phi += fmt::format(" {} %entry", initial);
    for (uint32_t other = 0; other < targets_.size(); ++other) {
      if (std::ranges::count(targets_[other], block) != 0)
        phi += fmt::format(" %{0}{1} %b{1}", name, other);
    }
    return phi + "\n";
  }

  std::string text_of(uint32_t block) const {
    const std::vector<uint32_t>& targets = targets_[block];
    std::string text = fmt::format(
        R"(%b{0} = OpLabel
           {1} {2}
           %sum{0} = OpIAdd %uint %state_in{0} %u{0}
           %mixed{0} = OpIAdd %uint %sum{0} {3}
           %state{0} = OpIMul %uint %mixed{0} %prime
           %empty{0} = OpIEqual %bool %fuel_in{0} %u0
           %less{0} = OpISub %uint %fuel_in{0} %u1
           %fuel{0} = OpSelect %uint %empty{0} %u0 %less{0}
           %high{0} = OpShiftRightLogical %uint %state{0} %u20
           %any{0} = OpUMod %uint %high{0} %u{4}
           %way{0} = OpSelect %uint %empty{0} %u0 %any{0}
           %first{0} = OpIEqual %bool %way{0} %u0
        )",
        block, phi_of(block, "state", "%x"), phi_of(block, "fuel", fmt::format("%u{}", kFuel)),
        dominators_[block] ? fmt::format("%state{}", *dominators_[block]) : "%x", targets.size());
    if (targets.empty()) return text + fmt::format("OpStore %cell %state{}\nOpReturn\n", block);
    if (targets.size() == 1) return text + fmt::format("OpBranch %b{}\n", targets[0]);
    if (targets.size() == 2) {
      return text +
             fmt::format("OpBranchConditional %first{} %b{} %b{}\n", block, targets[0], targets[1]);
    }
    text += fmt::format("OpSwitch %way{} %b{}", block, targets[0]);
    for (uint32_t i = 1; i < targets.size(); ++i) text += fmt::format(" {} %b{}", i, targets[i]);
    return text + "\n";
  }

  std::mt19937 random_;
  std::vector<std::vector<uint32_t>> targets_;
  std::vector<std::optional<uint32_t>> dominators_;
};

TEST(KernelFlow, RandomGraphsTakeThePathsOfAPlainWalk) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph graph(seed);
    Words inputs;
    Words expected;
    for (uint32_t lane = 0; lane < 8; ++lane) {
      expected.push_back(graph.evaluate(inputs.emplace_back(seed * 8 + lane)));
    }
    ASSERT_EQ(run_kernel(lower_kernel(graph.module()), inputs), expected);
  }
}

TEST(KernelFlow, AnIrreducibleLoopIsNotCopied) {
  const ir::Shader shader = lower_kernel(kernel_with(R"(
    %odd = OpIEqual %bool %x %u1
    OpBranchConditional %odd %a %b
    %a = OpLabel
    OpStore %cell %u0 Volatile
    OpBranch %b
    %b = OpLabel
    %y = OpLoad %uint %cell Volatile
    %again = OpIEqual %bool %y %u1
    OpBranchConditional %again %a %end
    %end = OpLabel
    OpReturn)",
                                                     2));
  EXPECT_EQ(count(shader, ir::Op::Loop), 1);
  EXPECT_EQ(count(shader, ir::Op::StoreBuffer), 1);
}

TEST(KernelFlow, AFenceThatIsChosenAtRunTimeOrdersAllMemory) {
  const ir::Shader shader = lower_kernel(kernel_with("OpControlBarrier %u2 %x %x\nOpReturn", 3));
  const ir::Value fence = shader.function.previous(shader.function.last());
  ASSERT_EQ(shader.function.op(fence), ir::Op::MemoryBarrier);
  EXPECT_EQ(shader.function[fence].immediate,
            ir::kBufferMemory | ir::kSharedMemory | ir::kImageMemory);
}

TEST(KernelFlow, ManyEarlyReturnsDoNotNest) {
  std::string body;
  for (int i = 0; i < 5000; ++i) {
    body += fmt::format(R"(%c{0} = OpIEqual %bool %x %u{0}
                           OpBranchConditional %c{0} %end %b{0}
                           %b{0} = OpLabel
                        )",
                        i);
  }
  body += "OpStore %cell %u1\nOpBranch %end\n%end = OpLabel\nOpReturn";
  EXPECT_EQ(run_kernel(lower_kernel(kernel_with(body, 5000)), {0, 17, 4999, 5000, 6000, 2, 3, 4}),
            Words({0, 17, 4999, 1, 1, 2, 3, 4}));
}

}  // namespace
}  // namespace genvk::spirv
