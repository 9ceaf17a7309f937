"""What the tests of the tools' OpenCL side share."""

import subprocess

from command_test import GENVK, SKYLAKE, SOURCE, CommandTest

SMOOTH = SOURCE / "examples/smooth.cl"


class OpenclTest(CommandTest):
    """Skips if the machine cannot compile OpenCL C."""

    @classmethod
    def setUpClass(cls):
        cls.probe = subprocess.run(
            [GENVK, "run", *SKYLAKE, SMOOTH, "--buffer=0=1", "--buffer=1=1", "--push=1,1"],
            text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)

    def setUp(self):
        super().setUp()
        if self.probe.returncode == 77:
            self.skipTest(self.probe.stdout)
