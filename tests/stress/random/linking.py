"""Links GLSL shaders into one SPIR-V module, which then has an entry point for each."""

import struct
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

HEADER_BYTES = 20
OP_ENTRY_POINT = 15

# Entry points that no pipeline uses. Nothing that they declare may affect the others.
BYSTANDERS = {
    "fragment": ("frag", """#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;
layout(binding = 1) uniform sampler2D picture;
void main() { if (gl_FragCoord.x < 1) discard; colour = texture(picture, dFdx(place)); }"""),
    "truncating": ("comp", """#version 450
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4468], 4463, 32);
layout(local_size_x = 3, local_size_z = 5) in;
layout(binding = 0) uniform U { float factor; };
layout(set = 2, binding = 9) buffer B { float values[]; };
shared float large[8000];
void main() { large[gl_LocalInvocationIndex] = factor; barrier(); values[0] *= large[1]; }"""),
    "laid_out": ("comp", """#version 450
#extension GL_EXT_shared_memory_block : require
layout(local_size_x = 2) in;
layout(binding = 1) buffer B { uint word; };
shared Tile { uint cells[4]; };
void main() { cells[gl_LocalInvocationIndex] = word; barrier(); word = cells[1]; }"""),
}


def tool(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


@lru_cache(maxsize=32)
def compiled(stage, glsl, version):
    """glslang takes a fifth of a second to start, and the bystanders never change."""
    with tempfile.TemporaryDirectory() as folder:
        source, module = Path(folder, f"source.{stage}"), Path(folder, "module")
        source.write_text(glsl)
        tool("glslangValidator", "--target-env", f"spirv{version}", "-V", "-o", module, source)
        return module.read_bytes()


def renamed(module, name):
    """The module with that name for its entry point, which is "main" in all GLSL."""
    start = HEADER_BYTES
    while (head := struct.unpack_from("<HH", module, start))[0] != OP_ENTRY_POINT:
        start += 4 * head[1]
    text = name.encode() + bytes(4 - len(name) % 4)
    # The name follows the opcode, the stage and the function, and "main" fills two words.
    return (module[:start] + struct.pack("<HH", OP_ENTRY_POINT, head[1] - 2 + len(text) // 4)
            + module[start + 4:start + 12] + text + module[start + 20:])


def link(entry_points, version):
    """Takes the module of each entry point by name, and gives lines of assembly."""
    with tempfile.TemporaryDirectory() as folder:
        modules = [Path(folder, f"{name}.spv") for name in entry_points]
        for path, (name, module) in zip(modules, entry_points.items()):
            path.write_bytes(renamed(module, name))
        linked = Path(folder, "linked")
        tool("spirv-link", "--target-env", f"spv{version}", "-o", linked, *modules)
        lines = tool("spirv-dis", "--raw-id", "--no-header", "--no-indent", linked).splitlines()
    # glslang gives each size twice, and this form would hold for the whole module.
    return [line for line in lines if not line.endswith("BuiltIn WorkgroupSize")]
