"""The installed tree, and the commands that the manual shows."""

import re

from command_test import BUILD, SKYLAKE, SOURCE, CommandTest


class Install(CommandTest):
    def check_tree(self, prefix):
        genvk = prefix / "bin/genvk"
        output = self.call(genvk, "exec", *SKYLAKE, "--profile", "trace.json", "--capture", "out",
                           "--", "vulkaninfo", "--summary", env={"VK_LOADER_DEBUG": "driver,layer"})
        self.assertRegex(output, r"deviceName .*Skylake")
        self.assertIn("libVkLayer_GENVK_capture.so", output)
        self.assertNotIn(f"{BUILD}/", output)
        first_steps = sorted(prefix.glob("share/genvk/selftest/1_*/*"))
        self.assertIn("11 passed", self.call(genvk, "run", *SKYLAKE, *first_steps))
        self.assertTrue((prefix / "share/man/man1/genvk.1").exists())
        self.assertFalse((prefix / "share/vulkan").exists())

    def test_an_installed_tree_works_after_a_move(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        self.check_tree((self.folder / "first").rename(self.folder / "second place"))

    def test_selftest_names_the_step_that_hangs(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.folder)
        steps = self.folder / "share/genvk/selftest/1_first_steps"
        endless = (steps / "03_store.amber").read_text().replace(
            "result[1] = 42;", "while (atomicOr(result[0], 1) != 0) {}")
        (steps / "00_endless.amber").write_text(endless)
        self.call("bin/genvk", "selftest", *SKYLAKE, "--timeout", "1", "-o", "report", status=1)
        self.assertRegex(self.read("report"), r"(?s)HANG 00_endless.*0 passed, 1 failed")

    def test_the_driver_is_staged_alone_and_works_without_the_tools(self):
        for part in ("driver", "simulator"):
            self.call("cmake", "--install", BUILD, "--prefix", "/opt/x", "--component", part,
                      env={"DESTDIR": str(self.folder / part)})
        files = {path.name: path for path in (self.folder / "driver").rglob("*") if path.is_file()}
        self.assertCountEqual(files, ["libgenvk_icd.so", "genvk_icd.json"])
        output = self.call("simulator/opt/x/bin/gensim", "--", "vulkaninfo", "--summary",
                           env={"VK_DRIVER_FILES": str(files["genvk_icd.json"])})
        self.assertRegex(output, r"deviceName .*Skylake")

    def test_the_opencl_driver_is_registered_where_the_loader_looks(self):
        for prefix, vendors in (("/usr", "etc"), ("/opt/x", "opt/x/etc")):
            self.call("cmake", "--install", BUILD, "--prefix", prefix, "--component", "opencl",
                      env={"DESTDIR": str(self.folder)})
            library = self.read(f"{vendors}/OpenCL/vendors/genvk.icd").strip()
            self.assertTrue(library.startswith(f"{prefix}/"))
            self.assertTrue((self.folder / library[1:]).is_file())

    def test_the_debian_packages_have_the_version_of_the_programs(self):
        version = re.match(r"genvk \((.*?)\)", (SOURCE / "debian/changelog").read_text())[1]
        self.assertIn(version, self.genvk("--version").split())


class Manual(CommandTest):
    def test_every_command_shown_works(self):
        """Runs the `sh` blocks, but for the lines that build or install and other tests cover."""
        (self.folder / "examples").symlink_to(SOURCE / "examples")
        (self.folder / "tests").symlink_to(SOURCE / "tests")
        (self.folder / "build").symlink_to(BUILD)
        for page in [*SOURCE.glob("README.md"), SOURCE / "docs/getting-started.md"]:
            blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
            for line in "".join(blocks).replace("\\\n", "").splitlines():
                if re.match(r"(\w+=\S+ )*(build/bin/)?(genvk|gensim) ", line):
                    with self.subTest(line):
                        self.call("bash", "-c", f'PATH="$0:$PATH"; {line}', BUILD / "bin")

    def test_the_manual_pages_have_every_option(self):
        for program, commands in (("genvk", ["run", "compile", "exec", "devices", "selftest"]),
                                  ("gensim", ["--help"])):
            page = (SOURCE / f"docs/man/{program}.1").read_text().replace("\\-", "-")
            for command in commands:
                usage = self.call(BUILD / "bin" / program, command, "--help")
                for option in re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", usage):
                    self.assertRegex(page, rf"{option}(?![\w-])")
