"""Every subgroup operation on every type.

Only lanes among the first eight take part, so the results are the same at any subgroup size.
"""

import operator
from functools import reduce

from script import F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Script

LANES = range(8)
ACTIVE = [1, 2, 3, 5, 7]
IS_ACTIVE = "(0xae >> i & 1) != 0"
EXTENSIONS = [f"GL_KHR_shader_subgroup_{name}" for name in (
    "basic", "vote", "ballot", "shuffle", "shuffle_relative", "arithmetic", "clustered", "quad")]
EXTENSIONS += [f"GL_EXT_shader_subgroup_extended_types_{name}"
               for name in ("int8", "int16", "int64", "float16")]
BITWISE = {"And": (operator.and_, -1), "Or": (operator.or_, 0), "Xor": (operator.xor, 0)}


def check_active(script, expression, function):
    script.check(expression, [function(i) if i in ACTIVE else 0 for i in LANES],
                 condition=IS_ACTIVE)


def check_reductions(s, x, name, combine, identity, exclusive="{}"):
    def over(chosen):
        return reduce(combine, [x[k] for k in ACTIVE if chosen(k)], identity)

    check_active(s, f"subgroup{name}(x)", lambda i: over(lambda k: True))
    check_active(s, f"subgroupInclusive{name}(x)", lambda i: over(lambda k: k <= i))
    check_active(s, exclusive.format(f"subgroupExclusive{name}(x)"),
                 lambda i: over(lambda k: k < i))
    for size in (1, 2, 4):
        check_active(s, f"subgroupClustered{name}(x, {size})",
                     lambda i: over(lambda k: k // size == i // size))


def check_moves(s, x):
    check_active(s, "subgroupBroadcast(x, 5)", lambda i: x[5])
    check_active(s, "subgroupBroadcastFirst(x)", lambda i: x[1])
    check_active(s, "subgroupAllEqual(x)", lambda i: len({x[k] for k in ACTIVE}) == 1)
    check_active(s, "subgroupAllEqual(subgroupBroadcastFirst(x))", lambda i: True)
    s.check("subgroupShuffle(x, i * 3 & 7)", [x[i * 3 & 7] for i in LANES])
    s.check("subgroupShuffleXor(x, 5)", [x[i ^ 5] for i in LANES])
    s.check("mix(x, subgroupShuffleUp(x, 3), i >= 3)", [x[i - 3 if i >= 3 else i] for i in LANES])
    s.check("mix(x, subgroupShuffleDown(x, 2), i < 6)", [x[i + 2 if i < 6 else i] for i in LANES])
    s.check("subgroupQuadBroadcast(x, 2)", [x[i & 4 | 2] for i in LANES])
    for flip, direction in enumerate(("Horizontal", "Vertical", "Diagonal"), 1):
        s.check(f"subgroupQuadSwap{direction}(x)", [x[i ^ flip] for i in LANES])


def numbers(scalar):
    s = Script(f"subgroup_{scalar.amber}", scalar, len(LANES), EXTENSIONS)
    if scalar.is_float:
        x = s.input("x", scalar, [9, 1.5, -2, 0.25, 8, 3, -6, -4])
        # The identities of Min and Max are infinite, and a script cannot spell that.
        bound = f"{scalar.glsl}(99)"
        check_reductions(s, x, "Min", min, 99, f"min({{}}, {bound})")
        check_reductions(s, x, "Max", max, -99, f"max({{}}, -{bound})")
    else:
        x = s.input("x", scalar, [9, 0x1f35791b7d, -3, 0x7ffffffff7, 8, 0x75, -6, -0x300000029])
        lowest = -(1 << (scalar.bits - 1)) if scalar.is_signed else 0
        check_reductions(s, x, "Min", min, scalar.wrap(lowest - 1))
        check_reductions(s, x, "Max", max, lowest)
        for name, (combine, identity) in BITWISE.items():
            check_reductions(s, x, name, combine, identity)
    check_reductions(s, x, "Add", operator.add, 0)
    check_reductions(s, x, "Mul", operator.mul, 1)
    check_moves(s, x)
    return s


def booleans():
    s = Script("subgroup_bool", U32, len(LANES), EXTENSIONS)
    x = s.input("bit", U32, [0, 1, 1, 0, 1, 1, 0, 1])
    s.statements.append("bool x = bit != 0; uvec4 lanes = uvec4(0x6c, 0, 0, 0);")
    for name, (combine, identity) in BITWISE.items():
        check_reductions(s, x, name, combine, identity & 1)
    check_moves(s, x)
    check_active(s, "subgroupElect()", lambda i: i == 1)
    check_active(s, "subgroupAll(x)", lambda i: False)
    check_active(s, "subgroupAll(i != 4)", lambda i: True)
    check_active(s, "subgroupAny(!x)", lambda i: True)
    check_active(s, "subgroupAny(i == 4)", lambda i: False)
    check_active(s, "subgroupBallot(x).x", lambda i: sum(x[k] << k for k in ACTIVE))
    s.check("subgroupInverseBallot(lanes)", [0x6c >> i & 1 for i in LANES])
    s.check("subgroupBallotBitExtract(lanes, 7 - i)", [0x6c >> (7 - i) & 1 for i in LANES])
    s.check("subgroupBallotBitCount(lanes)", [4] * 8)
    s.check("subgroupBallotInclusiveBitCount(lanes)",
            [(0x6c % (2 << i)).bit_count() for i in LANES])
    s.check("subgroupBallotExclusiveBitCount(lanes)",
            [(0x6c % (1 << i)).bit_count() for i in LANES])
    s.check("subgroupBallotFindLSB(lanes)", [2] * 8)
    s.check("subgroupBallotFindMSB(lanes)", [6] * 8)
    for name in ("Eq", "Ge", "Gt", "Le", "Lt"):
        holds = getattr(operator, name.lower())
        s.check(f"gl_Subgroup{name}Mask.x & 0xff",
                [sum(holds(k, i) << k for k in LANES) for i in LANES])
    s.check("bitCount(gl_SubgroupGeMask.x) + i == gl_SubgroupSize", [True] * 8)
    return s


def convergence():
    """Lanes are together again at a merge block and at a continue target."""
    s = Script("subgroup_convergence", U32, len(LANES), EXTENSIONS)
    s.declarations.append("""
        uint here() { return subgroupBallot(true).x; }
        uint leave_early(int i) {
          for (int k = 0; k < 4; k++) { if (k == i) return here(); }
          if (i == 6) return here();
          return here();
        }""")
    s.statements.append("""
        uint in_call = leave_early(i), after_call = here();
        uint at_continue = 0, after_if = 0, at_break = 0;
        for (int k = 0; k < 3; k++, at_continue = at_continue << 8 | here()) {
          if (i >= 4) { if (i - 4 == k) continue; }
          else if (i == k) { at_break = here(); break; }
          after_if = after_if << 8 | here();
        }
        uint after_loop = here();
        switch (i) { case 1: case 2: at_break += 256; case 3: at_break += 512; }
        uint after_switch = here();""")
    s.check("in_call", [1, 2, 4, 8, 0xb0, 0xb0, 0x40, 0xb0])
    s.check("at_continue", [0, 0xfe, 0xfefc] + [0xfefcf8] * 5)
    s.check("after_if", [0, 0xee, 0xeedc, 0xeedcb8, 0xdcb8, 0xeeb8, 0xeedc, 0xeedcb8])
    s.check("at_break", [1, 770, 772, 512, 0, 0, 0, 0])
    for name in ("after_call", "after_loop", "after_switch"):
        s.check(name, [0xff] * 8)
    return s


def scripts():
    yield from map(numbers, (I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64))
    yield from (booleans(), convergence())
