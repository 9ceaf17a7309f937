// Random programs that move large arrays by value, against a model in which a value is a copy.

#include <fmt/format.h>

#include <array>
#include <functional>
#include <numeric>
#include <random>

#include "gen_ir/passes.h"
#include "tests/unit/spirv_frontend/fixture.h"

namespace genvk::spirv {
namespace {

constexpr uint32_t kLength = 70;
/// Two arrays in each of a buffer, shared memory and private memory.
constexpr uint32_t kPlaces = 6;

Source with_arrays(uint32_t length) {
  return {.body = R"(%p0 = OpAccessChain %in_buffer %buffer %u0 %u0
                     %p1 = OpAccessChain %in_buffer %buffer %u0 %u1
                     )",
          .declarations = fmt::format(R"(%n = OpConstant %uint {}
              %array = OpTypeArray %uint %n
              %two = OpTypeArray %array %u2
              %holder = OpTypeStruct %two
              %holder_ptr = OpTypePointer StorageBuffer %holder
              %in_buffer = OpTypePointer StorageBuffer %array
              %in_shared = OpTypePointer Workgroup %array
              %in_private = OpTypePointer Private %array
              %zeros = OpConstantNull %array
              %changer = OpTypeFunction %array %array %bool
              %false = OpConstantFalse %bool
              %buffer = OpVariable %holder_ptr StorageBuffer
              %p2 = OpVariable %in_shared Workgroup %zeros
              %p3 = OpVariable %in_shared Workgroup %zeros
              %p4 = OpVariable %in_private Private %zeros
              %p5 = OpVariable %in_private Private %zeros)",
                                      length),
          .annotations = fmt::format(R"(OpDecorate %array ArrayStride 4
              OpDecorate %two ArrayStride {}
              OpDecorate %holder Block
              OpMemberDecorate %holder 0 Offset 0
              OpDecorate %buffer Binding 0)",
                                     4 * length),
          .functions = R"(%change = OpFunction %array None %changer
              %given = OpFunctionParameter %array
              %keeps = OpFunctionParameter %bool
              %begin = OpLabel
              OpSelectionMerge %changes None
              OpBranchConditional %keeps %kept %changes
              %kept = OpLabel
              OpReturnValue %given
              %changes = OpLabel
              %changed = OpCompositeInsert %array %u9 %given 69
              OpReturnValue %changed
              OpFunctionEnd)",
          .modes = "OpExecutionMode %main LocalSize 1 1 1"};
}

class RandomCopies {
 public:
  explicit RandomCopies(uint32_t seed) : random_(seed), source_(with_arrays(kLength)) {
    // %x is 0, which the compiler cannot know.
    emit("%c0 = OpINotEqual %bool %x %u0\n%c1 = OpIEqual %bool %x %u0");
    emit("%v0 = OpCopyObject %array %zeros\nOpBranch %b0\n%b0 = OpLabel");
    steps_ = add_statements(14, 0);
    // Every place ends up in the buffer, as the elements that an insert can have changed.
    for (uint32_t place = 2; place < kPlaces; ++place) {
      emit("%v{} = OpLoad %array %p{}", next_, place);
      const uint32_t value = next_++;
      emit("%v{} = OpLoad %array %p0", next_);
      const uint32_t old = next_++;
      emit(
          "%e{0} = OpCompositeExtract %uint %v{1} 69\n%v{0} = OpCompositeInsert %array %e{0} %v{2} "
          "{3}"
          "\nOpStore %p0 %v{0}",
          next_++, value, old, place);
      steps_.push_back([=, this] { places_[0][place] = places_[place][69]; });
    }
    emit("OpReturn");
  }

  const Source& source() const { return source_; }

  Words evaluate(const Words& data) {
    places_.fill(Words(kLength));
    places_[0].assign(data.begin(), data.begin() + kLength);
    places_[1].assign(data.begin() + kLength, data.end());
    values_.assign(next_, Words(kLength));
    follow(steps_);
    Words result = places_[0];
    result.insert(result.end(), places_[1].begin(), places_[1].end());
    return result;
  }

 private:
  using Step = std::function<void()>;
  using Steps = std::vector<Step>;

  static void follow(const Steps& steps) {
    for (const Step& step : steps) step();
  }
  template <typename... Arguments>
  void emit(const char* format, const Arguments&... arguments) {
    source_.body += fmt::format(fmt::runtime(format), arguments...) + "\n";
  }
  uint32_t pick() {
    return visible_[visible_.size() - 1 - random_() % std::min<size_t>(visible_.size(), 4)];
  }

  Steps add_statements(int count, int depth) {
    Steps steps;
    while (count-- > 0) {
      const uint32_t kind = random_() % (depth < 2 ? 14 : 12);
      steps.push_back(kind == 12 ? add_if(depth) : kind == 13 ? add_loop(depth) : add_move(kind));
    }
    return steps;
  }

  Step add_move(uint32_t kind) {
    const uint32_t a = pick();
    const uint32_t b = pick();
    const uint32_t place = random_() % kPlaces;
    const uint32_t c = random_() % 2;
    if (kind < 4) {
      emit("OpStore %p{} %v{}", place, a);
      return [=, this] { places_[place] = values_[a]; };
    }
    if (kind == 4) {
      emit("OpCopyMemory %p{} %p{}", place, c);
      return [=, this] { places_[place] = places_[c]; };
    }
    const uint32_t v = visible_.emplace_back(next_++);
    if (kind < 8) {
      emit("%v{} = OpLoad %array %p{}", v, place);
      return [=, this] { values_[v] = places_[place]; };
    }
    if (kind == 8) {
      emit(
          "%e{0} = OpCompositeExtract %uint %v{1} 5\n%v{0} = OpCompositeInsert %array %e{0} %v{2} "
          "69",
          v, a, b);
      return [=, this] { (values_[v] = values_[b])[69] = values_[a][5]; };
    }
    if (kind == 9) {
      emit("%v{} = OpFunctionCall %array %change %v{} %c{}", v, a, c);
      return [=, this] { (values_[v] = values_[a])[69] = c != 0 ? values_[a][69] : 9; };
    }
    if (kind == 10) {
      emit("%v{} = OpSelect %array %c{} %v{} %v{}", v, c, a, b);
    } else {
      emit(
          "%w{0} = OpCompositeConstruct %two %v{3} %v{2}\n%v{0} = OpCompositeExtract %array %w{0} "
          "{1}",
          v, c, a, b);
    }
    return [=, this] { values_[v] = values_[c != 0 ? a : b]; };
  }

  Step add_if(int depth) {
    const uint32_t v = next_++;
    const uint32_t arm = next_++;
    const uint32_t c = random_() % 2;
    const uint32_t before = std::exchange(block_, arm);
    const uint32_t a = pick();
    const size_t outer = visible_.size();
    emit("OpSelectionMerge %b{0} None\nOpBranchConditional %c{1} %b{2} %b{0}\n%b{2} = OpLabel", v,
         c, arm);
    const Steps inner = add_statements(4, depth + 1);
    const uint32_t b = pick();
    emit("OpBranch %b{0}\n%b{0} = OpLabel\n%v{0} = OpPhi %array %v{1} %b{2} %v{3} %b{4}", v, a,
         before, b, block_);
    visible_.resize(outer);
    visible_.push_back(block_ = v);
    return [=, this] {
      if (c != 0) follow(inner);
      values_[v] = values_[c != 0 ? b : a];
    };
  }

  /// Two iterations, with two phis that pass a value on.
  Step add_loop(int depth) {
    const uint32_t v = next_++;
    const uint32_t w = next_++;
    const uint32_t a = pick();
    emit(R"(OpBranch %h{0}
        %h{0} = OpLabel
        %i{0} = OpPhi %uint %x %b{2} %j{0} %l{0}
        %v{0} = OpPhi %array %v{3} %b{2} %next{0} %l{0}
        %v{1} = OpPhi %array %v{3} %b{2} %v{0} %l{0}
        OpLoopMerge %b{0} %l{0} None
        OpBranch %b{1}
        %b{1} = OpLabel)",
         v, w, block_, a);
    block_ = w;
    visible_.insert(visible_.end(), {v, w});
    const Steps inner = add_statements(4, depth + 1);
    const uint32_t b = pick();
    emit(R"(OpBranch %l{0}
        %l{0} = OpLabel
        %next{0} = OpCopyObject %array %v{1}
        %j{0} = OpIAdd %uint %i{0} %u1
        %again{0} = OpULessThan %bool %j{0} %u2
        OpBranchConditional %again{0} %h{0} %b{0}
        %b{0} = OpLabel)",
         v, b);
    block_ = v;
    return [=, this] {
      values_[v] = values_[w] = values_[a];
      follow(inner);
      values_[w] = std::exchange(values_[v], Words(values_[b]));
      follow(inner);
    };
  }

  std::mt19937 random_;
  Source source_;
  Steps steps_;
  uint32_t next_ = 1;
  uint32_t block_ = 0;
  std::vector<uint32_t> visible_{0};
  std::array<Words, kPlaces> places_;
  std::vector<Words> values_;
};

TEST(Aggregates, RandomCopiesKeepTheValueThatWasLoaded) {
  Words data(2 * kLength);
  std::iota(data.begin(), data.end(), 0);
  for (uint32_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    RandomCopies program(seed);
    const Words expected = program.evaluate(data);
    ir::Shader shader = compile(program.source());
    ASSERT_EQ(run(shader, data), expected);
    ir::lower_variables(shader, {});
    ir::verify(shader);
    ASSERT_EQ(run(shader, data), expected);
  }
}

TEST(Aggregates, TheLargestCopyIsOneLoopWithNoTemporary) {
  Source source = with_arrays(262144);
  source.body += "%v = OpLoad %array %p0\nOpStore %p1 %v\nOpReturn";
  const ir::Shader shader = compile(source);
  EXPECT_EQ(count(shader, ir::Op::Loop), 1);
  EXPECT_LT(shader.function.size(), 40);
  EXPECT_TRUE(shader.variables.empty());
}

TEST(Aggregates, OverlappingBindingsAreCopiedAsIfAtOnce) {
  for (const uint32_t length : {70, 4099}) {
    for (const bool upwards : {false, true}) {
      Source source = with_arrays(length);
      source.declarations += R"(
          %shifted_type = OpTypeStruct %array
          %shifted_ptr = OpTypePointer StorageBuffer %shifted_type
          %shifted = OpVariable %shifted_ptr StorageBuffer)";
      source.annotations += R"(
          OpMemberDecorate %shifted_type 0 Offset 4
          OpDecorate %shifted Binding 0)";
      source.body += "%q = OpAccessChain %in_buffer %shifted %u0\n";
      source.body += upwards ? "OpCopyMemory %q %p0\nOpReturn" : "OpCopyMemory %p0 %q\nOpReturn";
      Words data(length + 1);
      std::iota(data.begin(), data.end(), 0);
      Words expected = data;
      std::copy_n(data.begin() + (upwards ? 0 : 1), length, expected.begin() + (upwards ? 1 : 0));
      EXPECT_EQ(run(compile(source), data), expected) << length << " " << upwards;
    }
  }
}

}  // namespace
}  // namespace genvk::spirv
