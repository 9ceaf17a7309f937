// Usage: fuzz_seeds FOLDER SCRIPT...
// Writes what each script gives each fuzzer to start from, in a folder for each.
#include <fmt/format.h>

#include "amber/parse/load.h"
#include "codegen/compile.h"
#include "gen_ir/passes.h"
#include "hardware/gpu.h"
#include "spirv_frontend/translate.h"
#include "support/files.h"
#include "tests/stress/fuzz/cache_data.h"

namespace genvk::fuzz {
namespace {

class Seeds {
 public:
  explicit Seeds(std::string folder) : folder_(std::move(folder)) {}

  void add_script(const std::string& path) {
    const amber::Script script = amber::load_script(path);
    write("amber", without_shaders(read_text(path), script));
    icd::PipelineCache cache(kDevice, {});
    for (const amber::Pipeline& pipeline : script.pipelines) {
      write("spirv", pipeline.module);
      ir::Shader shader = spirv::translate(pipeline.module, {.entry_point = pipeline.entry_point});
      write("ir_text", ir::to_text(shader));
      const abi::Kernel kernel =
          codegen::compile(std::move(shader), *hw::find_gpu(kDevice.deviceID), {.keep_text = true});
      write("ir_text", kernel.ir_text);
      cache.insert({count_}, shortened(kernel));
    }
    write("pipeline_cache", data_of(cache));
  }

 private:
  // Mutations are wasted on long runs of bytes that a parser only copies.
  static std::string without_shaders(std::string text, const amber::Script& script) {
    for (const amber::Shader& shader : script.shaders) {
      const size_t at = text.find(shader.source.text);
      if (at != std::string::npos) text.erase(at, shader.source.text.size());
    }
    return text;
  }

  static icd::SharedKernel shortened(abi::Kernel kernel) {
    constexpr size_t kBytes = 16;
    kernel.code.resize(kBytes);
    kernel.ir_text.resize(kBytes);
    kernel.assembly.resize(kBytes);
    return std::make_shared<abi::Kernel>(std::move(kernel));
  }

  template <typename Items>
  void write(const char* fuzzer, const Items& items) {
    create_folder(fmt::format("{}/{}", folder_, fuzzer));
    write_file(fmt::format("{}/{}/{}", folder_, fuzzer, ++count_),
               {reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes()});
  }

  std::string folder_;
  uint64_t count_ = 0;
};

}  // namespace
}  // namespace genvk::fuzz

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  genvk::fuzz::Seeds seeds(argv[1]);
  for (const char* script : std::span(argv + 2, argv + argc)) seeds.add_script(script);
}
