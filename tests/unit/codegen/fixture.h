#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "codegen/legalize/legalize.h"
#include "codegen/machine/text.h"
#include "codegen/optimize/passes.h"
#include "codegen/registers/passes.h"
#include "codegen/schedule/schedule.h"

namespace genvk::codegen {

template <typename Pass>
void expect_rewrite(Pass pass, std::string_view before, std::string_view after) {
  Program program = parse_program(before);
  pass(program);
  EXPECT_EQ(to_text(program), to_text(parse_program(after)));
}

template <typename Pass>
void expect_unchanged(Pass pass, std::string_view text) {
  expect_rewrite(pass, text, text);
}

/// A pass, bound to a GPU.
inline auto on(const hw::Traits& traits, void (*pass)(Program&, const hw::Traits&)) {
  return [=](Program& program) { pass(program, traits); };
}

}  // namespace genvk::codegen
