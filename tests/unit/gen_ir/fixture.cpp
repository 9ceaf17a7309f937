#include "tests/unit/gen_ir/fixture.h"

#include <array>
#include <string>

namespace genvk::ir {

Shader shader_from(std::string_view text) {
  constexpr std::array<std::string_view, 5> kInputs{"%a = pushed [0]\n", "%b = pushed [4]\n",
                                                    "%c = pushed [8]\n", "%d = pushed [12]\n",
                                                    "%lane = lane_id\n"};
  std::string whole;
  for (std::string_view input : kInputs) {
    if (text.find(input.substr(0, input.find('=') + 1)) == std::string_view::npos) whole += input;
  }
  Shader shader = parse(whole.append(text));
  verify(shader);
  return shader;
}

Value nth_value(const Function& function, uint32_t number) {
  for (Value value : function) {
    if (function.type(value) != Type::Void && --number == 0) return value;
  }
  return {};
}

void expect_rewrite(std::initializer_list<Pass> passes, std::string_view before,
                    std::string_view after, const Target& target) {
  Shader actual = shader_from(before);
  for (Pass pass : passes) {
    pass(actual, target);
    verify(actual);
  }
  Shader expected = shader_from(after);
  remove_dead_code(actual, target);
  remove_dead_code(expected, target);
  EXPECT_EQ(to_text(actual), to_text(expected)) << "from:\n" << before;
}

uint32_t count(const Shader& shader, Op op) {
  uint32_t total = 0;
  for (Value value : shader.function) total += shader.function.op(value) == op ? 1 : 0;
  return total;
}

}  // namespace genvk::ir
