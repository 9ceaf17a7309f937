"""A random shader as a whole: its resources, its evaluation and its AmberScript."""

from dataclasses import dataclass, field

from linking import BYSTANDERS, compiled, link
from operations import PRELUDE
from regions import GROUPS, Shape
from statements import Call, Invocation, Simple, indented, run_all, walk

INPUT_WORDS = 64
PUSHED_WORDS = 12
COUNTERS = 4
FIRST_REGION_BINDING = 2

EXTENSIONS = ["GL_EXT_shader_explicit_arithmetic_types", "GL_EXT_spirv_intrinsics"] + [
    f"GL_KHR_shader_subgroup_{name}"
    for name in ("arithmetic", "ballot", "clustered", "shuffle", "vote")] + [
    f"GL_EXT_shader_subgroup_extended_types_{name}"
    for name in ("int8", "int16", "int64", "float16")]


def words(values):
    return " ".join(map(str, values))


@dataclass
class Shader:
    seed: int
    shape: Shape
    variables: dict  # Name to type.
    arrays: dict  # Name to type and length.
    regions: list
    pointers: list
    is_robust: bool
    inputs: list
    pushed: list
    prologue: list  # What the body needs to be defined, so the reducer keeps it.
    body: list
    # If the module has several: this one and other Shaders by name, and None for a bystander.
    entry_points: dict = field(default_factory=dict)

    def glsl(self):
        calls = [statement for statement in walk(self.body) if isinstance(statement, Call)]
        return [
            "#version 450",
            *(f"#extension {name} : require" for name in EXTENSIONS),
            f"layout(local_size_x = {self.shape.width}, local_size_y = {self.shape.height}) in;",
            "layout(binding = 0) readonly buffer I { uint inputs[]; };",
            f"layout(binding = 1) buffer O {{ uint counters[{COUNTERS}]; uint outputs[]; }};",
            f"layout(push_constant) uniform P {{ uint pushed[{PUSHED_WORDS}]; }};",
            *(line for binding, region in enumerate(self.regions, FIRST_REGION_BINDING)
              for line in region.declaration(binding)),
            *(self.pointers[0].prelude() if self.pointers else []),
            *(f"POINTER {pointer.name};" for pointer in self.pointers),
            *(f"{type_.name} {name} = {type_.name}(0);" for name, type_ in self.variables.items()),
            *(f"{type_.name} {name}[{length}] = {type_.name}[]"
              f"({', '.join(f'{type_.name}({i % 7})' for i in range(length))});"
              for name, (type_, length) in self.arrays.items()),
            PRELUDE,
            *(line for statement in walk(self.body) if isinstance(statement, Simple)
              for line in statement.definitions),
            *(line for call in calls for line in call.definition()),
            "void main() {", *indented(self.prologue + self.body), "}",
        ]

    def evaluate(self, subgroup_size):
        """The final contents of each array, by name."""
        memory = {"inputs": self.inputs, "pushed": self.pushed, "counters": [0] * COUNTERS,
                  "kinds": {"several entry points"} if self.entry_points else set(),
                  "outputs": [0] * (GROUPS * self.shape.size * len(self.variables)),
                  **{region.name: list(region.values) for region in self.regions}}
        for group in range(GROUPS):
            lanes = [Invocation(group, index, subgroup_size, memory)
                     for index in range(self.shape.size)]
            for lane in lanes:
                lane.variables.update(dict.fromkeys(self.variables, 0))
                for name, (_, length) in self.arrays.items():
                    lane.variables[name] = [i % 7 for i in range(length)]
            run_all(self.prologue + self.body, lanes)
        return memory

    @property
    def spirv_version(self):
        return "1.4" if "laid_out" in self.entry_points else "1.3"

    def parts(self):
        """The shaders of its module that run, by entry point."""
        return {name: shader for name, shader in (self.entry_points or {"main": self}).items()
                if shader}

    def module(self, files=None):
        """`files` may give the SPIR-V of each of its parts, if that is compiled already."""
        target = f"TARGET_ENV spv{self.spirv_version}"
        if not self.entry_points and files:
            return [f"SHADER compute test SPIRV-BIN {target} FILE {files['main']}"]
        if not self.entry_points:
            return [f"SHADER compute test GLSL {target}", *self.glsl(), "END"]

        def module_of(name, shader):
            if shader and files:
                return files[name].read_bytes()
            source = ("comp", "\n".join(shader.glsl())) if shader else BYSTANDERS[name]
            return compiled(*source, self.spirv_version)
        modules = {name: module_of(name, shader) for name, shader in self.entry_points.items()}
        return [f"SHADER compute test SPIRV-ASM {target}", *link(modules, self.spirv_version),
                "END"]

    def commands(self, entry, subgroup_size):
        """Runs it as that entry point, on buffers of its own, and checks them."""
        memory = self.evaluate(subgroup_size)
        outputs = memory["counters"] + memory["outputs"]
        buffers = {binding: region
                   for binding, region in enumerate(self.regions, FIRST_REGION_BINDING)
                   if not region.is_shared}
        return [
            f"BUFFER {entry}_inputs DATA_TYPE uint32 DATA {words(self.inputs)} END",
            f"BUFFER {entry}_pushed DATA_TYPE uint32 DATA {words(self.pushed)} END",
            f"BUFFER {entry}_outputs DATA_TYPE uint32 SIZE {len(outputs)} FILL 0",
            *(f"BUFFER {entry}_{region.name} DATA_TYPE {region.type.script_name} "
              f"DATA {words(region.values)} END" for region in buffers.values()),
            f"PIPELINE compute {entry}", f"  ATTACH test ENTRY_POINT {entry}",
            f"  BIND BUFFER {entry}_inputs AS storage DESCRIPTOR_SET 0 BINDING 0",
            f"  BIND BUFFER {entry}_outputs AS storage DESCRIPTOR_SET 0 BINDING 1",
            *(f"  BIND BUFFER {entry}_{region.name} AS storage DESCRIPTOR_SET 0 BINDING {binding}"
              for binding, region in buffers.items()),
            f"  BIND BUFFER {entry}_pushed AS push_constant", "END", f"RUN {entry} {GROUPS} 1 1",
            f"EXPECT {entry}_outputs IDX 0 EQ {words(outputs)}",
            *(f"EXPECT {entry}_{region.name} IDX 0 EQ {words(memory[region.name])}"
              for region in buffers.values() if region.is_written)]

    def script(self, subgroup_size, files=None):
        return "\n".join([
            "#!amber", f"# Random shader {self.seed}, for subgroups of {subgroup_size}.",
            *(["DEVICE_FEATURE robustBufferAccess"] if self.is_robust else []), *self.module(files),
            *(line for entry, shader in self.parts().items()
              for line in shader.commands(entry, subgroup_size)), ""])
