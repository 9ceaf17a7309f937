"""iga64 knows no Ivy Bridge, so Mesa's validator reads our kernels for it.

Mesa loads a file in place of each kernel that it compiles, if the file is named by that kernel's
hash. Its batch decoder then prints the kernel, with an error under each illegal instruction.
"""

import re
import struct

from command_test import BUILD, GENVK, SOURCE, CommandTest

GENSIM = BUILD / "bin/gensim"
HASVK = "intel_hasvk"
# Each stand-in runs twice, because the decoder finds relocated memory only the second time.
STAND_IN = """
SHADER compute shader{0} GLSL
#version 450
layout(binding = 0) buffer Result {{ uint result; }};
void main() {{ result = {0}; }}
END
PIPELINE compute pipeline{0}
  ATTACH shader{0}
  BIND BUFFER result AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline{0} 1 1 1
RUN pipeline{0} 1 1 1
"""


class Validator(CommandTest):
    def on_mesa(self, **environment):
        return self.call(GENSIM, "--gpu", "ivb", "--null", "--", GENVK, "run", "--driver", HASVK,
                         "stand_ins.amber",
                         env={"MESA_SHADER_CACHE_DISABLE": "true", **environment})

    def errors_in(self, kernels):
        self.write("stand_ins.amber", "#!amber\nBUFFER result DATA_TYPE uint32 SIZE 1 FILL 0\n"
                   + "".join(map(STAND_IN.format, range(1, len(kernels) + 1))))
        # Mesa compiles a shader at several widths. Only the one that it uses need be replaced.
        listings = self.on_mesa(INTEL_DEBUG="cs").split("NIR (final form) for compute")[1:]
        self.assertEqual(len(listings), len(kernels))
        for listing, kernel in zip(listings, kernels):
            for name in re.findall(r"sha1 (\w{40})", listing):
                self.write(f"{name}.bin", kernel)
        output = self.on_mesa(INTEL_DEBUG="cs,bat", INTEL_SHADER_ASM_READ_PATH=".")
        self.assertEqual(output.count("Successfully overrode"), len(kernels))
        decoded = set(re.findall(r"(?s)Referenced compute shader:\n(.*?EOT.*?)\n\n", output))
        self.assertEqual(len(decoded), len(kernels))
        return [line.strip() for text in decoded for line in text.splitlines() if "ERROR" in line]

    def our_kernels(self, debug, *folders):
        files = [file for name in folders
                 for file in sorted(SOURCE.glob(f"tests/cases/{name}/*.amber"))]
        self.call(GENSIM, "--gpu", "ivb", "--dump-kernels", "kernels", "--", GENVK, "run", *files,
                  env={"GENVK_DEBUG": debug})
        return [path.read_bytes() for path in sorted(self.folder.glob("kernels/*.bin"))]

    def test_our_kernels_are_legal(self):
        self.our_kernels("simd32,spill", "bench")
        kernels = self.our_kernels("", "bench", "traps", "clspv")
        self.assertGreater(len(kernels), 100)
        self.assertEqual(self.errors_in(kernels), [])

    def test_an_illegal_instruction_is_seen(self):
        # mov (32) r2<1>:f r4<8;8,1>:f
        too_wide = struct.pack("<4I", 0x00a00001, 0x204003bd, 0x008d0080, 0)
        self.genvk("compile", "--gpu", "ivb", "--emit", "bin", "-o", "kernel",
                   SOURCE / "examples/saxpy.comp")
        errors = self.errors_in([too_wide + (self.folder / "kernel").read_bytes()])
        self.assertRegex("".join(errors), "cannot span more than 2 adjacent GRF")
