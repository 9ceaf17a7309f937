#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>

#include "tests/unit/gen_ir/interpreter.h"

namespace genvk::ir {

using Pass = void (*)(Shader&, const Target&);

/// Parses and verifies. In the text, %a to %d are pushed dwords and %lane varies, unless it
/// defines them itself.
Shader shader_from(std::string_view text);

/// The value that the text calls by this number when printed, counting from 1.
Value nth_value(const Function& function, uint32_t number);

/// Runs the passes, verifying after each, and compares without dead code.
void expect_rewrite(std::initializer_list<Pass> passes, std::string_view before,
                    std::string_view after, const Target& target = {});
inline void expect_rewrite(Pass pass, std::string_view before, std::string_view after,
                           const Target& target = {}) {
  expect_rewrite({pass}, before, after, target);
}
inline void expect_unchanged(Pass pass, std::string_view text, const Target& target = {}) {
  expect_rewrite(pass, text, text, target);
}

/// How many instructions have this operation.
uint32_t count(const Shader& shader, Op op);

/// The message of the CompileError that `action` throws, or nothing.
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const CompileError& error) {
    return error.what();
  }
  return "";
}

}  // namespace genvk::ir
