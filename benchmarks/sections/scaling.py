"""How compile time and memory grow when a shader of one shape becomes ten times longer."""

from collections.abc import Callable

from measure import BenchmarkError, time_compiles
from session import Session

GROWTH = 10
MAX_RATIO = 13
LIVE_VALUES = 160

SCRIPT = """#!amber
SHADER compute kernel GLSL
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer B {{ float data[]; }};
shared float tile[1024];
void main() {{
  uint id = gl_GlobalInvocationID.x;
  float a = data[id], b = data[id + 64u];
{body}
  data[id] = a + b;
}}
END
BUFFER data DATA_TYPE float SIZE 128 FILL 0.0
PIPELINE compute pipeline
  ATTACH kernel
  BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0
END
"""


def repeated(statement: Callable[[int], str]) -> Callable[[int], str]:
    return lambda count: "\n".join(statement(i) for i in range(count))


def high_pressure(count: int) -> str:
    """More values live throughout than the registers hold, at any width."""
    names = [f"v{i}" for i in range(LIVE_VALUES)]
    steps = [f"{names[i % LIVE_VALUES]} += {names[(7 * i + 3) % LIVE_VALUES]} * "
             f"{names[(13 * i + i // LIVE_VALUES) % LIVE_VALUES]};" for i in range(count)]
    return "\n".join([*(f"float {name} = data[id * {i + 2}u];" for i, name in enumerate(names)),
                      *steps, *(f"a += {name};" for name in names)])


def growing_pressure(count: int) -> str:
    """Every value is live at once, because the stores may change what the loads read."""
    return "\n".join([*(f"float v{i} = data[id * {i + 2}u];" for i in range(count)),
                      *(f"data[id * {i + 3}u] = v{i};" for i in range(count))])


# The body of a given length, and the shorter length.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "straight line": (repeated(lambda i: f"a = a * b + {i}.5; b = max(b - a, {i}.25);"), 300),
    "many branches": (repeated(lambda i: f"if (a > {i}.5) {{ data[id + {i}u] = b; b += a; }} "
                                         f"else a = a * b + {i}.0;"), 150),
    "many loops": (repeated(lambda i: f"for (uint k = id; k < uint(b); k += {i + 1}u) "
                                      "a += data[k] * b; b += a;"), 80),
    "many variables": (repeated(lambda i: f"float t{i} = a; if (b > {i}.5) "
                                          f"{{ t{i} = data[id + {i}u]; }} b += t{i};"), 150),
    "memory and barriers": (repeated(
        lambda i: f"tile[id + {i % 15 * 64}u] = a * data[4u * id + {i}u];"
                  f"{' barrier();' if i % 8 == 7 else ''} a += tile[(id * 3u + {i}u) & 1023u];"),
        150),
    "high pressure": (high_pressure, 1000),
    "growing pressure": (growing_pressure, 200),
}


def scaling(session: Session) -> None:
    folder = session.options.build / "benchmarks/scaling"
    folder.mkdir(parents=True, exist_ok=True)
    rows, times, memories = [], [], []
    for shape, (body, length) in SHAPES.items():
        if not session.is_chosen(shape):
            continue
        scripts = [folder / f"{shape.replace(' ', '_')}_{size}x.amber" for size in (1, GROWTH)]
        for script, size in zip(scripts, (1, GROWTH)):
            script.write_text(SCRIPT.format(body=body(length * size)))
        compiles, = time_compiles([session.ours("skl")], scripts, 1, 2 * session.options.rounds,
                                  "--memory")
        short, long = compiles.values()
        if not short.is_complete or not long.is_complete:
            raise BenchmarkError(f"the shader with {shape} does not compile: "
                                 f"{short.failed or long.failed or short.skipped or long.skipped}")
        times.append(long.seconds / short.seconds)
        memories.append(long.peak_bytes / short.peak_bytes)
        rows.append([shape, *(f"{each.seconds * 1000:.1f}" for each in (short, long)),
                     f"{times[-1]:.1f}x",
                     *(f"{each.peak_bytes / 1e6:.2f}" for each in (short, long)),
                     f"{memories[-1]:.1f}x"])
    if rows:
        session.report.table("A shader ten times longer",
                             [["Shape", "ms", "Longer", "Time", "MB", "Longer", "Memory"], *rows])
        session.report.at_most(f"A shader ten times longer, worst of {len(rows)} shapes: time",
                               max(times), MAX_RATIO, "{:.1f}x")
        session.report.at_most("- memory", max(memories), MAX_RATIO, "{:.1f}x")
