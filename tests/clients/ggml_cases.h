// A small graph of ggml's operators, whose inputs ggml_operators.cpp fills and whose result it
// checks.
#pragma once

#include <ggml.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

// ggml's own tolerances for the mean squared error over the mean square.
inline constexpr double kDefaultError = 1e-7;
inline constexpr double kSoftmaxError = 1e-6;
inline constexpr double kProductError = 5e-4;

struct Case {
  std::string name;
  double max_error;
  std::function<ggml_tensor*(ggml_context*)> build;
  /// An input of integers counts through the numbers below this, in a seeded order.
  int32_t index_limit = 512;
};

inline ggml_tensor* tensor(ggml_context* context, ggml_type type, int64_t x, int64_t y = 1,
                           int64_t z = 1, int64_t w = 1) {
  return ggml_new_tensor_4d(context, type, x, y, z, w);
}

/// The case of a real model's size that these words name. Throws if there is none.
///
///   product TYPE ROWS DEPTH COLUMNS
///   experts TYPE ROWS DEPTH TOKENS
///   attention TYPE HEAD_SIZE QUERIES KEYS HEADS
///   get_rows TYPE
///   OPERATOR
Case real_size_case(std::span<const std::string> words);
