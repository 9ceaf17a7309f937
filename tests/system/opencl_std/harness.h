// Evaluates expressions of OpenCL C for many inputs, on the first device that the loader finds.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace genvk::test {

/// The bits of an expression's variables x, y, z and w, and the int n.
struct Row {
  std::array<uint64_t, 4> bits{};
  int64_t n = 0;
};

/// One kernel. Its variables have the type T, and T2 to T4 are T's vectors. An expression may
/// change the variables `t`, of type T, and `i`, an int.
struct Job {
  std::string type;
  std::vector<std::string> expressions;
  std::vector<Row> rows;
  /// The bits of each result, zero-extended: all those of the first row, then of the next.
  std::vector<uint64_t> results;

  uint64_t result(size_t row, size_t expression) const {
    return results[row * expressions.size() + expression];
  }
};

/// Skips the test if the driver cannot compile source.
class OpenclTest : public testing::Test {
 protected:
  void SetUp() override;
};

bool has_type(const std::string& type);

/// Builds all the jobs as one program, so that the compiler starts once, and fills in the results.
void run_jobs(std::vector<Job>& jobs, const std::string& options = "");

/// The number of random rows for each job: GENVK_SAMPLES if that is set, and otherwise `usual`.
size_t sample_count(size_t usual);

}  // namespace genvk::test
