// Stands in for libFuzzer in other builds: runs the target once on each file of the folders given.
#include <fmt/format.h>

#include <filesystem>
#include <span>

#include "support/files.h"
#include "tests/stress/fuzz/fuzz_target.h"

int main(int argc, char** argv) {
  int inputs = 0;
  for (const char* folder : std::span(argv + 1, argv + argc)) {
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      fmt::print(stderr, "{}\n", file.path().string());
      const std::string bytes = genvk::read_file(file.path());
      LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
      ++inputs;
    }
  }
  return inputs > 0 ? 0 : 1;
}
