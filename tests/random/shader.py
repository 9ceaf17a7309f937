"""A random shader as a whole: its resources, its evaluation and its AmberScript."""

from dataclasses import dataclass

from operations import PRELUDE
from statements import Call, Invocation, indented, run_all, walk

GROUPS = 2
INPUT_WORDS = 64
PUSHED_WORDS = 12
COUNTERS = 4

EXTENSIONS = ["GL_EXT_shader_explicit_arithmetic_types"] + [
    f"GL_KHR_shader_subgroup_{name}"
    for name in ("arithmetic", "ballot", "clustered", "shuffle", "vote")] + [
    f"GL_EXT_shader_subgroup_extended_types_{name}"
    for name in ("int8", "int16", "int64", "float16")]


@dataclass
class Shader:
    seed: int
    local_size: int
    variables: dict  # Name to type.
    arrays: dict  # Name to type and length.
    inputs: list
    pushed: list
    body: list

    def glsl(self):
        calls = [statement for statement in walk(self.body) if isinstance(statement, Call)]
        return [
            "#version 450",
            *(f"#extension {name} : require" for name in EXTENSIONS),
            f"layout(local_size_x = {self.local_size}) in;",
            "layout(binding = 0) readonly buffer I { uint inputs[]; };",
            f"layout(binding = 1) buffer O {{ uint counters[{COUNTERS}]; uint outputs[]; }};",
            f"layout(push_constant) uniform P {{ uint pushed[{PUSHED_WORDS}]; }};",
            f"shared uint exchange[{self.local_size}];",
            *(f"{type_.name} {name} = {type_.name}(0);" for name, type_ in self.variables.items()),
            *(f"{type_.name} {name}[{length}] = {type_.name}[]"
              f"({', '.join(f'{type_.name}({i % 7})' for i in range(length))});"
              for name, (type_, length) in self.arrays.items()),
            PRELUDE,
            *(line for call in calls for line in call.definition()),
            "void main() {", *indented(self.body), "}",
        ]

    def evaluate(self, subgroup_size):
        """The words of the output buffer."""
        memory = {"inputs": self.inputs, "pushed": self.pushed, "counters": [0] * COUNTERS,
                  "outputs": [0] * (GROUPS * self.local_size * len(self.variables)),
                  "exchange": [0] * self.local_size}
        for group in range(GROUPS):
            lanes = [Invocation(group, index, index // subgroup_size, memory)
                     for index in range(self.local_size)]
            for lane in lanes:
                lane.variables.update(dict.fromkeys(self.variables, 0))
                for name, (_, length) in self.arrays.items():
                    lane.variables[name] = [i % 7 for i in range(length)]
            run_all(self.body, lanes)
        return memory["counters"] + memory["outputs"]

    def script(self, subgroup_size):
        def words(values):
            return " ".join(map(str, values))
        expected = self.evaluate(subgroup_size)
        return "\n".join([
            "#!amber", f"# Random shader {self.seed}, for subgroups of {subgroup_size}.",
            "SHADER compute test GLSL TARGET_ENV spv1.3", *self.glsl(), "END",
            f"BUFFER inputs DATA_TYPE uint32 DATA {words(self.inputs)} END",
            f"BUFFER pushed DATA_TYPE uint32 DATA {words(self.pushed)} END",
            f"BUFFER outputs DATA_TYPE uint32 SIZE {len(expected)} FILL 0",
            "PIPELINE compute p", "  ATTACH test",
            "  BIND BUFFER inputs AS storage DESCRIPTOR_SET 0 BINDING 0",
            "  BIND BUFFER outputs AS storage DESCRIPTOR_SET 0 BINDING 1",
            "  BIND BUFFER pushed AS push_constant", "END", f"RUN p {GROUPS} 1 1",
            f"EXPECT outputs IDX 0 EQ {words(expected)}", ""])
