"""Writes programs that apply each operation to each kind of operand, for the peers to compile.

Public shaders leave it to chance whether a peer ever meets, say, a difference of a uniform and a
varying float. These programs give it the occasion, so a form that it still does not emit is one
that it avoids. They are only compiled, and their results mean nothing.
"""

from itertools import product

STATEMENTS_A_KERNEL = 40
# `@` becomes a new index for each operand, so that no two share an extraction or a conversion.
INTEGERS = ["v[@]", "-v[@]", "u[#]", "-u[#]", "13u", "LANE", "(v[@] & 0xffffu)", "(v[@] >> 16)",
            "(v[@] & 0xffu)", "(v[@] >> 8 & 0xffu)", "UINT(INT(v[@]) >> 24)", "(u[#] >> 16)"]
INTEGER_OPERATIONS = ["{} + {}", "{} * {}", "{} & {}", "{} | {}", "{} ^ {}", "{} << {}", "{} >> {}",
                      "UINT(INT({}) >> {})", "min(UINT({}), UINT({}))", "{} < {} ? v[@] : v[@]",
                      "({} ^ {}) != 0u ? v[@] : 3u"]
FLOATS = ["f[@]", "-f[@]", "g[#]", "-g[#]", "1.5f"]
FLOAT_OPERATIONS = ["{} + {}", "{} * {}", "max({}, {})", "ABS({}) + {}", "{} < {} ? f[@] : g[#]",
                    "clamp({} * {}, 0.0f, 1.0f)", "MAD({}, {}, {})", "RCP({})", "EXP2({})"]
# Halves and words come from pairs, as they do in the programs that use them.
HALVES = ["h[@].x", "h[@].y", "-h[@].x", "HALF(f[@])", "HALF(g[#])", "HALF(f[@] + 1.0f)"]
HALF_OPERATIONS = ["FLOAT({} + {})", "FLOAT({} * {})", "FLOAT(MAD({}, {}, {}) * HALF(f[@]))"]
WORDS = ["WORD(v[@])", "WORD(v[@] >> 16)", "WORD(LANE)", "WORD(u[#])", "WORD(7u)"]
WORD_OPERATIONS = [f"UINT(WORD(WORD({{}} {each} {{}}) * WORD(v[@])))"
                   for each in ("+", "*", "&", "|", "<<", ">>")]
GUARDED = ["if (v[@] < u[#]) v[@] = v[@];", "{ uint x = 0u; if (v[@] < u[#]) x = v[@]; v[@] = x; }",
           "if (v[@] < u[#]) s[LANE] = v[@];", "if (u[#] < u[#]) v[@] = s[LANE ^ 1u];",
           "{ uint x = 0u; if (v[@] < u[#]) x = s[v[@]]; v[@] = x; }", "v[@] = s[u[#]];",
           "{ float x = f[@]; if (v[@] < u[#]) x = -f[@] * x; f[@] = x; }",
           "for (uint k = u[#]; k < u[#]; k += 3u) v[@] += v[k] << (k & 7u);"]

OPENCL = """
#define UINT(x) ((uint)(x))
#define INT(x) ((int)(x))
#define FLOAT(x) ((float)(x))
#define HALF(x) ((half)(x))
#define WORD(x) ((ushort)(x))
#define LANE ((uint)get_local_id(0))
#define ABS fabs
#define MAD mad
#define RCP native_recip
#define EXP2 native_exp2
typedef struct { uint u[16]; float g[16]; } Uniforms;
#define u p.u
#define g p.g
"""
OPENCL_KERNEL = """
kernel void k{number}(global uint* v, global float* f, global {pair}* h, Uniforms p) {{
  local uint s[256];
  uint i = get_global_id(0);
  {body}
}}
"""
AMBER = """#!amber
SHADER compute s GLSL TARGET_ENV spv1.3
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define UINT uint
#define INT int
#define FLOAT float
#define HALF float16_t
#define WORD uint16_t
#define LANE gl_LocalInvocationID.x
#define ABS abs
#define MAD fma
#define RCP(x) (1.0 / (x))
#define EXP2 exp2
layout(local_size_x = 256) in;
layout(binding = 0) buffer V {{ uint v[]; }};
layout(binding = 1) buffer F {{ float f[]; }};
layout(binding = 2) buffer H {{ {pair} h[]; }};
layout(push_constant) uniform P {{ uint u[16]; float g[16]; }};
shared uint s[256];
void main() {{
  uint i = gl_GlobalInvocationID.x;
  {body}
}}
END
BUFFER b DATA_TYPE uint32 SIZE 32 FILL 0
PIPELINE compute p
  ATTACH s
  BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 1
  BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 2
  BIND BUFFER b AS push_constant
END
RUN p 1 1 1
"""


def applied(target, operations, operands):
    return [f"{target}[@] = {operation.format(*chosen)};" for operation in operations
            for chosen in product(operands, repeat=operation.count("{}"))]


def numbered(statements):
    """Joins the statements, and gives each `@` and `#` an index."""
    parts = "\n  ".join(statements).replace("#", "@#").split("@")
    return parts[0] + "".join(f"{n % 16}{part[1:]}" if part.startswith("#")
                              else f"i + {256 * n}u{part}" for n, part in enumerate(parts[1:]))


def bodies():
    """Each kernel's statements, and whether they need halves."""
    plain = [*applied("v", INTEGER_OPERATIONS, INTEGERS), *applied("f", FLOAT_OPERATIONS, FLOATS),
             *applied("f", ["FLOAT({})", "FLOAT(INT({}) - 8)", "FLOAT({}) * f[@]"], INTEGERS),
             *applied("v", ["UINT({})", "UINT(INT({}))"], FLOATS), *GUARDED]
    groups = [(plain, False), (applied("v", WORD_OPERATIONS, WORDS), False),
              (applied("f", HALF_OPERATIONS, HALVES), True)]
    return [(numbered(group[start:start + STATEMENTS_A_KERNEL]), has_halves)
            for group, has_halves in groups for start in range(0, len(group), STATEMENTS_A_KERNEL)]


def write_scripts(folder):
    paths = []
    for number, (body, has_halves) in enumerate(bodies()):
        paths.append(folder / f"combinations_{number}.amber")
        paths[-1].write_text(AMBER.format(body=body, pair="f16vec2" if has_halves else "vec2"))
    return paths


def write_programs(folder):
    """Kernels with halves get a file of their own, which a peer without them refuses."""
    paths = [folder / "combinations.cl", folder / "combinations_of_halves.cl"]
    for path, has_halves in zip(paths, (False, True)):
        pragma = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" if has_halves else ""
        path.write_text(pragma + OPENCL + "".join(
            OPENCL_KERNEL.format(number=number, body=body, pair="half2" if has_halves else "float2")
            for number, (body, kind) in enumerate(bodies()) if kind == has_halves))
    return paths
