#include "toolchain/toolchain.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "hardware/gpu.h"
#include "support/errors.h"
#include "support/files.h"
#include "toolchain/disk_cache.h"
#include "toolchain/process.h"
#include "toolchain/tools.h"

namespace genvk::toolchain {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(BuildOptions, QuotesKeepSpacesAndNothingIsExpanded) {
  const BuildOptions options = parse_compile_options(split_options(
      "-I \"/a b\"\t-I'/c d'\r\n-I e\\ f -D S=\\\"x\\\" -DC='c' -D \"N=$(a; b)\" -g"));
  EXPECT_THAT(options.include_folders, ElementsAre("/a b", "/c d", "./e f"));
  EXPECT_THAT(options.arguments, ElementsAre("-DS=\"x\"", "-DC='c'", "-DN=$(a; b)"));
}

TEST(BuildOptions, UnknownOptionsAreRefused) {
  for (const char* text : {"-o x", "-Xclang -load", "-Wp,-MD,x", "-D", "-I \"a", "@file", "a.cl",
                           "-cl-std=CL9.9", "-create-library"})
    EXPECT_THROW(parse_compile_options(split_options(text)), InputError) << text;
  EXPECT_THROW(parse_link_options(split_options("-DX")), InputError);
  EXPECT_THROW(parse_link_options(split_options("-enable-link-options")), InputError);
}

std::vector<fs::path> files_below(const std::string& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

TEST(DiskCache, RefusesEveryChangedOrMissingByte) {
  const Workspace folder;
  const DiskCache cache(folder / "", 1 << 20);
  const std::vector<std::byte> value(5, std::byte{7});
  cache.store({1, 2}, value);
  EXPECT_EQ(cache.find({1, 2}), value);
  const std::string path = files_below(folder / "").at(0);
  const std::string whole = read_file(path);
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] ^= 1;
    for (const std::string& contents : {damaged, whole.substr(0, i)}) {
      write_file(path, contents);
      EXPECT_FALSE(cache.find({1, 2})) << i;
    }
  }
}

TEST(DiskCache, StaysWithinItsLimitAndRemovesOnlyItsOwnFiles) {
  const Workspace folder;
  const DiskCache cache(folder / "", uint64_t{16} * 3 * 4096);
  create_folder(folder / "0");
  write_file(folder / "0/notes", "mine");
  for (uint64_t i = 0; i < 10; ++i) cache.store({0, i}, std::vector<std::byte>(100));
  EXPECT_EQ(files_below(folder / "").size(), 3 + 1);
  EXPECT_TRUE(cache.find({0, 9}));
  EXPECT_EQ(read_file(folder / "0/notes"), "mine");
}

TEST(DiskCache, ConcurrentWritersLeaveWholeEntries) {
  const Workspace folder;
  const DiskCache cache(folder / "", 1 << 28);
  std::vector<std::jthread> threads;
  for (size_t i = 1; i <= 4; ++i) {
    threads.emplace_back([&cache, i] {
      for (int round = 0; round < 20; ++round) {
        cache.store({}, std::vector<std::byte>(i * 10000));
        EXPECT_TRUE(cache.find({}));
      }
    });
  }
}

/// Puts wrappers of the real tools on PATH, which count their runs.
class Toolchain : public testing::Test {
 protected:
  void SetUp() override {
    Compiler real;
    try {
      real = find_compiler();
    } catch (const Unsupported& error) {
      GTEST_SKIP() << error.what();
    }
    create_folder(folder / "bin");
    install("clang-15", "echo >> '" + folder / "runs" + "'; exec " + real.clang.path + " \"$@\"");
    install("llvm-spirv-15", "exec " + real.translator.path + " \"$@\"");
    setenv("PATH", (folder / "bin").c_str(), 1);
    setenv("GENVK_CACHE_DIR", (folder / "cache").c_str(), 1);
  }
  void TearDown() override { setenv("PATH", path.c_str(), 1); }

  void install(const std::string& name, const std::string& script) {
    write_file(folder / "bin/" + name, "#!/bin/sh\n" + script + "\n");
    chmod((folder / "bin/" + name).c_str(), 0700);
  }
  /// Waits for the clock of file times to tick, since a file as new as the build is not cached.
  void write_header(const std::string& name, const std::string& text) {
    create_folder(fs::path(folder / name).parent_path());
    write_file(folder / name, text);
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
  size_t runs() const { return read_file(folder / "runs").size(); }
  static Result build(const std::string& text, const std::string& options = "",
                      const std::vector<SourceFile>& headers = {}) {
    return compile({"my \"k\".cl", text}, parse_compile_options(split_options(options)),
                   target_of(*hw::find_gpu("skl")), headers);
  }

  const std::string path = std::getenv("PATH");
  const Workspace folder;
};

constexpr const char* kStoresN = "#include \"n.h\"\nkernel void k(global int* p) { *p = N; }";

bool holds(const Result& result, uint32_t word) {
  EXPECT_TRUE(result) << result.log;
  return std::ranges::count(result.spirv, word) != 0;
}

TEST_F(Toolchain, ErrorsNameTheFileAndTheLine) {
  const Result result = build("\xEF\xBB\xBF#include \"a/h.h\"\r\nint f() { return y; }", "",
                              {{"a/h.h", "\n\nconstant int z = x;"}});
  EXPECT_EQ(result.status, Result::Status::Failed);
  EXPECT_THAT(result.log, HasSubstr("\na/h.h:3:18: error: use of undeclared identifier 'x'"));
  EXPECT_THAT(result.log, HasSubstr("\nmy \"k\".cl:2:18: error: use of undeclared identifier 'y'"));
}

TEST_F(Toolchain, TheCacheFollowsChangedAndShadowingHeaders) {
  const std::string options = "-I \"" + folder / "a #$" + "\" -I \"" + folder / "b #$" + "\"";
  write_header("b #$/n.h", "#define N 11111");
  EXPECT_TRUE(holds(build(kStoresN, options), 11111));
  EXPECT_TRUE(holds(build(kStoresN, options), 11111));
  EXPECT_EQ(runs(), 1);
  write_header("b #$/n.h", "#define N 22222");
  EXPECT_TRUE(holds(build(kStoresN, options), 22222));
  write_header("a #$/n.h", "#define N 33333");
  EXPECT_TRUE(holds(build(kStoresN, options), 33333));
  EXPECT_TRUE(holds(build(kStoresN, options, {{"n.h", "#define N 44444"}}), 44444));
}

TEST_F(Toolchain, TheCacheFollowsSystemHeaders) {
  const std::string options = "-I \"" + folder / "a" + "\"";
  write_header("a/n.h", "#pragma GCC system_header\n#include \"inner.h\"");
  write_header("a/inner.h", "#define N 11111");
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(holds(build(kStoresN, options), 11111));
  EXPECT_EQ(runs(), 1);
  write_header("a/inner.h", "#define N 22222");
  EXPECT_TRUE(holds(build(kStoresN, options), 22222));
}

TEST_F(Toolchain, AProgramThatReadsTheClockIsNotCached) {
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(build("constant char t[] = __TIME__;"));
  EXPECT_EQ(runs(), 2);
}

TEST_F(Toolchain, ExtensionsAreDeclaredWithoutWarnings) {
  for (const char* options : {"-cl-std=CL1.1", "-cl-std=CL3.0"}) {
    const Result result = build(
        "#if !cl_intel_required_subgroup_size || defined(__opencl_c_pipes)\n#error\n#endif\n"
        "#if (__OPENCL_C_VERSION__ == 300) != defined(__opencl_c_atomic_scope_device)\n"
        "#error\n#endif\n"
        "kernel void k(global uint* p) {"
        "  *p = intel_sub_group_shuffle(intel_sub_group_block_read(p), get_sub_group_id()); }",
        options);
    EXPECT_TRUE(result);
    EXPECT_EQ(result.log, "");
  }
}

TEST_F(Toolchain, AMissingOrCrashedToolIsNamedWithItsPackage) {
  install("llvm-spirv-15", "kill -ABRT $$");
  EXPECT_THAT(build("").log, HasSubstr("of the package llvm-spirv-15, crashed (Aborted)"));
  install("llvm-spirv-15", "for last; do :; done; echo half a module > \"$last\"");
  EXPECT_THAT(build("").log, HasSubstr("wrote a damaged module"));
  fs::remove(folder / "bin/clang-15");
  EXPECT_EQ(build("").status, Result::Status::NoTool);
  EXPECT_THAT(build("").log, HasSubstr("install the package clang-15"));
}

TEST_F(Toolchain, TheHostMayIgnoreItsChildren) {
  const auto previous = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_TRUE(holds(build(kStoresN, "", {{"n.h", "#define N 55555"}}), 55555));
  EXPECT_FALSE(build("error"));
  std::signal(SIGCHLD, previous);
}

}  // namespace
}  // namespace genvk::toolchain
