"""Holds the source tree to the table of includes in the architecture page, and to rules.py."""

import unittest
from pathlib import Path

import rules

ROOT = Path(__file__).resolve().parents[3]
PAGE = ROOT / "docs/internals/architecture.md"


def read_sources():
    """A folder with a CMakeCache.txt is a build, and debian/ holds the builds of packages."""
    folders = [folder for folder in ROOT.iterdir()
               if folder.is_dir() and not folder.name.startswith((".", "build", "debian"))
               and not (folder / "CMakeCache.txt").exists()]
    return {str(path.relative_to(ROOT)): path.read_text() for folder in folders
            for path in folder.rglob("*") if path.suffix in (".h", ".cpp", ".py")}


class Tree(unittest.TestCase):
    maxDiff = None
    sources = read_sources()
    layers = rules.read_layers(PAGE.read_text())

    def test_each_include_is_one_that_the_table_allows(self):
        self.assertEqual(rules.wrong_includes(self.sources, self.layers), [])

    def test_the_table_names_only_folders_that_exist(self):
        listed = [ROOT / top / folder for top, layer in self.layers.items()
                  for folder in layer.order]
        self.assertEqual([folder for folder in listed if not folder.is_dir()], [])

    def test_no_folders_include_each_other(self):
        self.assertEqual(rules.include_cycles(self.sources), [])

    def test_no_folder_is_crowded(self):
        self.assertEqual(rules.crowded_folders(self.sources), [])

    def test_only_hardware_tells_generations_apart(self):
        self.assertEqual(rules.generation_tests(self.sources), [])


class Rules(unittest.TestCase):
    """Each rule finds a fault that is planted in a small tree."""

    layers = rules.read_layers("""## Who may include whom
| `low/` | | `a` `b` `.` |
| `high/` | `low/a` `low/api.h` | |
""")
    headers = dict.fromkeys(["low/a/x.h", "low/b/x.h", "low/api.h", "low/inner.h", "high/x.h",
                             "tests/x.h"], "")

    def faults(self, path, header):
        return rules.wrong_includes({**self.headers, path: f'#include "{header}"\n'}, self.layers)

    def test_includes_that_run_down_are_allowed(self):
        for path, header in [("low/b/y.cpp", "low/a/x.h"), ("low/y.cpp", "low/b/x.h"),
                             ("high/y.cpp", "low/api.h"), ("high/y.cpp", "low/a/x.h"),
                             ("tests/y.cpp", "low/inner.h")]:
            self.assertEqual(self.faults(path, header), [])

    def test_every_other_include_is_a_fault(self):
        for path, header in [("low/a/y.cpp", "low/b/x.h"), ("low/b/y.cpp", "low/api.h"),
                             ("low/y.cpp", "high/x.h"), ("high/y.cpp", "low/inner.h"),
                             ("high/y.cpp", "tests/x.h"), ("low/a/y.cpp", "../b/x.h")]:
            self.assertEqual(self.faults(path, header), [f"{path} may not include {header}"])

    def test_a_folder_must_be_listed(self):
        for path in ("low/c/y.cpp", "new/y.cpp"):
            self.assertEqual(self.faults(path, "low/a/x.h"),
                             [f"the table lacks the folder of {path}"])

    def test_a_cycle_is_found(self):
        self.assertTrue(rules.include_cycles({"tests/a/x.h": '#include "tests/b/x.h"',
                                              "tests/b/x.h": '#include "tests/a/x.h"'}))

    def test_a_crowded_folder_is_found(self):
        self.assertEqual(rules.crowded_folders({f"low/{n}.h": "" for n in range(21)}),
                         ["low holds 21 source files"])

    def test_each_way_to_tell_generations_apart_is_found(self):
        for code in ("x = hw::Gen::Gen9;", "if (traits.gen >= other)", "if (a == batch.gen())",
                     "kTable[gen_]", "kTable[gpu().traits.gen]", "switch (traits.gen) {",
                     "static_cast<int>(gen)", "cmd::ByGen<bool> k;", "t == hw::kSkylake"):
            self.assertTrue(rules.generation_tests({"low/x.cpp": code}), code)
            self.assertFalse(rules.generation_tests({"hardware/x.cpp": code}), code)
        self.assertFalse(rules.generation_tests({"low/x.cpp": "Packet(traits.gen, kLayout);"}))


if __name__ == "__main__":
    unittest.main()
