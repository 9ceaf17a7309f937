"""Atomics, the layouts of matrices, and variables."""

import operator
from functools import reduce

from script import F32, I32, I64, U32, U64, Script

LANES = range(40)
INTEGER_ATOMICS = {"Add": operator.add, "Min": min, "Max": max, "And": operator.and_,
                   "Or": operator.or_, "Xor": operator.xor}


def atomics(scalar, in_shared):
    """Each lane works on a cell of its own, and then all on one cell."""
    s = Script(f"atomics_{'shared' if in_shared else 'buffer'}_{scalar.amber}", scalar, len(LANES),
               ["GL_EXT_shader_atomic_int64", "GL_EXT_shader_atomic_float",
                "GL_KHR_memory_scope_semantics"])
    if scalar.is_float:
        s.features.append(f"shader{'Shared' if in_shared else 'Buffer'}Float32Atomics")
        x = s.input("x", scalar, [i * 0.25 - 3 for i in LANES])
    else:
        x = s.input("x", scalar, [(i - 17) * 0x123456789ab | 0x410 for i in LANES])
    cells = f"{scalar.glsl} cells[{len(LANES)}];"
    if in_shared:
        s.declarations.append(f"shared {cells}")
    else:
        s.buffer("cells", scalar, [0] * len(LANES), f"{{ coherent {cells} }}")

    start = scalar.wrap(0x5a5)
    reset = f"barrier(); cells[i] = {start}; memoryBarrier(); barrier();"
    operations = {"Add": operator.add} if scalar.is_float else INTEGER_ATOMICS
    for name, combine in {**operations, "Exchange": lambda old, new: new}.items():
        s.statements.append(reset)
        s.check(f"atomic{name}(cells[i], x)", [start] * len(LANES))
        s.check("cells[i]", [combine(start, value) for value in x])
    for name, combine in operations.items():
        s.statements.append(f"{reset} atomic{name}(cells[7], x); memoryBarrier(); barrier();")
        s.check("cells[7]", [reduce(combine, x, start)] * len(LANES))
    if not scalar.is_float:
        s.statements.append(reset)
        s.check(f"atomicCompSwap(cells[i], {scalar.glsl}({start} + i % 2), x)",
                [start] * len(LANES))
        s.check("cells[i]", [start if i % 2 else x[i] for i in LANES])
    relaxed = "gl_ScopeWorkgroup, 0, gl_SemanticsRelaxed"
    s.statements.append(f"barrier(); atomicStore(cells[i], x, {relaxed});"
                        "memoryBarrier(); barrier();")
    s.check(f"atomicLoad(cells[i ^ 1], {relaxed})", [x[i ^ 1] for i in LANES])
    return s


def matrix_layout(layout, order, kind):
    """Each float of the buffer holds its own index, and a mat3x2 array follows one float."""
    s = Script(f"layout_{layout}_{order}_{kind}", F32, len(LANES), ["GL_EXT_scalar_block_layout"])
    vectors, length = (2, 3) if order == "row_major" else (3, 2)
    stride = {"std140": 4, "std430": 4 if length == 3 else 2, "scalar": length}[layout]
    first = 1 if layout == "scalar" else stride

    def at(element, column, row):
        vector, component = (row, column) if order == "row_major" else (column, row)
        return first + (element * vectors + vector) * stride + component

    s.buffer("floats", F32, range(64), "{ float before; mat3x2 m[4]; }", f"{layout}, {order}", kind)
    s.check("m[i % 4][i % 3][i / 4 % 2]", [at(i % 4, i % 3, i // 4 % 2) for i in LANES])
    s.check("dot(m[1][i % 3], vec2(1, 100))",
            [at(1, i % 3, 0) + 100 * at(1, i % 3, 1) for i in LANES])
    s.statements.append("mat3x2 copy[4] = m;")
    s.check("copy[i % 4][2].y + copy[3][i % 3].x",
            [at(i % 4, 2, 1) + at(3, i % 3, 0) for i in LANES])
    if kind == "buffer":
        s.statements.append("barrier(); if (i == 0) { m[2] = copy[0]; m[3][1] = copy[1][2]; }"
                            "memoryBarrier(); barrier();")
        s.check("m[2][i % 3][i % 2]", [at(0, i % 3, i % 2) for i in LANES])
        s.check("m[3][1][i % 2]", [at(1, 2, i % 2) for i in LANES])
    return s


def variables():
    s = Script("variables", I32, len(LANES))
    s.declarations.append("""
        struct Item { bool on; ivec3 v; };
        const Item kItems[3] = {{true, {1, 2, 3}}, {false, {4, 5, 6}}, {true, {7, 8, 9}}};
        int counts[4] = {10, 20, 30, 40};
        shared Item items[40];
        void bump(inout int count, int by) { if (by > 20) return; count += by; }""")
    s.check("kItems[i % 3].on ? kItems[i % 3].v[i / 3 % 3] : -1",
            [-1 if i % 3 == 1 else i % 3 * 3 + i // 3 % 3 + 1 for i in LANES])
    s.statements.append("bump(counts[i % 4], i);")
    s.check("counts[1]", [20 + (i if i % 4 == 1 and i <= 20 else 0) for i in LANES])
    s.statements.append("int late[2] = {1, 2}; int early = late[i % 2]; late = int[](3, 4);")
    s.check("early * 10 + late[i % 2]", [24 if i % 2 else 13 for i in LANES])
    s.statements.append("items[i] = Item(i % 3 == 0, ivec3(i, -i, 5)); barrier();"
                        "Item other = items[39 - i];")
    s.check("other.on ? other.v.y : other.v.z", [i - 39 if i % 3 == 0 else 5 for i in LANES])
    s.check("gl_GlobalInvocationID[i % 3]", [0 if i % 3 else i for i in LANES])
    s.check("results.length()", [6 * len(LANES)] * len(LANES))
    return s


def scripts():
    for scalar in (I32, U32, F32):
        yield from (atomics(scalar, in_shared) for in_shared in (False, True))
    yield from (atomics(scalar, False) for scalar in (I64, U64))
    for order in ("row_major", "column_major"):
        yield matrix_layout("std140", order, "uniform")
        yield from (matrix_layout(layout, order, "buffer") for layout in ("std430", "scalar"))
    yield variables()
