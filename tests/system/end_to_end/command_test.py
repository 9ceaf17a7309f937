"""What the tests of the command line share. GENVK_BUILD names the build folder."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("GENVK_BUILD", SOURCE / "build"))
GENVK = BUILD / "bin/genvk"
PRIMES = SOURCE / "examples/primes.amber"
SAXPY = SOURCE / "examples/saxpy.comp"
LAVAPIPE = ("--driver", "lvp")
SKYLAKE = ("--sim", "skl")


class CommandTest(unittest.TestCase):
    """Runs each test in an empty folder whose name has a space."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="genvk test ")))

    def call(self, *command, status=0, env=None):
        """Returns standard output and standard error together."""
        result = subprocess.run(
            command, cwd=self.folder, env={**os.environ, **(env or {})}, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600, check=False)
        self.assertEqual(result.returncode, status, result.stdout)
        return result.stdout

    def genvk(self, *arguments, **options):
        return self.call(GENVK, *arguments, **options)

    def refused(self, *arguments):
        """Returns the one line with which bad input is refused."""
        output = self.genvk(*arguments, status=2)
        self.assertEqual(len(output.splitlines()), 1, output)
        return output

    def write(self, name, contents):
        (self.folder / name).write_bytes(
            contents if isinstance(contents, bytes) else contents.encode())
        return name

    def read(self, name):
        return (self.folder / name).read_text()
