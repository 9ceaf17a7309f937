"""The operations that random shaders use, each as GLSL beside what it means. None is undefined."""

import math
import operator


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def sign(x):
    return (x > 0) - (x < 0)


def integer_operations(t):
    """(operand count, GLSL, meaning) for the integer type t."""
    last = t.bits - 1
    rows = [
        (2, "{0} + {1}", operator.add),
        (2, "{0} - {1}", operator.sub),
        (2, "{0} * {1}", operator.mul),
        (2, "{0} & {1}", operator.and_),
        (2, "{0} | {1}", operator.or_),
        (2, "{0} ^ {1}", operator.xor),
        (1, "~{0}", operator.invert),
        (1, "-{0}", operator.neg),
        (2, "min({0}, {1})", min),
        (2, "max({0}, {1})", max),
        (2, f"{{0}} << (uint({{1}}) & {last}u)", lambda a, b: a << (b & last)),
        (2, f"{{0}} >> (uint({{1}}) & {last}u)", lambda a, b: a >> (b & last)),
        (2, "{0} / {t}(({1} & {t}(126)) + {t}(1))", lambda a, b: quotient(a, (b & 126) + 1)),
    ]
    if t.signed:
        rows += [(1, "abs({0})", abs), (1, "sign({0})", sign),
                 (2, "{0} / {t}({t}({1} | {t}(-128)) & {t}(-2))",
                  lambda a, b: quotient(a, (b | -128) & -2))]
    else:
        rows += [(2, "{0} % {t}({1} | {t}(1))", lambda a, b: a % (b | 1)),
                 (2, "{0} / {t}({1} | {t}(1))", lambda a, b: a // (b | 1))]
    return rows + dword_operations(t) if t.bits == 32 else rows


def dword_operations(t):
    def extract(x, offset, count):
        count &= 15
        field = x >> (offset & 15) & (1 << count) - 1
        return field - (field >> count - 1 << count) if t.signed and count else field

    def insert(x, y, place):
        mask = (1 << (place >> 4 & 15)) - 1 << (place & 15)
        return x & ~mask | y << (place & 15) & mask

    return [
        (1, "bitCount({0})", lambda x: (x % 2**32).bit_count()),
        (1, "findLSB({0})", lambda x: (x & -x).bit_length() - 1),
        (1, "findMSB({0})", lambda x: (~x if x < 0 else x).bit_length() - 1),
        (1, "bitfieldReverse({0})", lambda x: int(f"{x % 2**32:032b}"[::-1], 2)),
        (3, "bitfieldExtract({0}, int({1}) & 15, int({2}) & 15)", extract),
        (3, "insert({0}, {1}, int({2}))", insert),
        (2, "multiply_high({0}, {1})", lambda a, b: a * b >> 32),
        (1, "({0} >> 8) & {t}(255)", lambda x: x >> 8 & 255),
        (1, "({0} << 16) >> 16", lambda x: t.wrap(x << 16) >> 16),
    ]


# The functions that the GLSL above calls.
PRELUDE = """
uint multiply_high(uint a, uint b) { uint high, low; umulExtended(a, b, high, low); return high; }
int multiply_high(int a, int b) { int high, low; imulExtended(a, b, high, low); return high; }
uint insert(uint x, uint y, int at) { return bitfieldInsert(x, y, at & 15, at >> 4 & 15); }
int insert(int x, int y, int at) { return bitfieldInsert(x, y, at & 15, at >> 4 & 15); }
"""

# These may leave a float's bound, and are clamped.
GROWING_FLOAT_OPERATIONS = [
    (2, "{0} + {1}", operator.add),
    (2, "{0} - {1}", operator.sub),
    (2, "{0} * {1}", operator.mul),
    (3, "{0} * {1} - {2}", lambda a, b, c: a * b - c),
    (3, "fma({0}, {1}, {2})", lambda a, b, c: a * b + c),
]

FLOAT_OPERATIONS = [
    (1, "-{0}", operator.neg),
    (1, "abs({0})", abs),
    (1, "sign({0})", sign),
    (2, "min({0}, {1})", min),
    (2, "max({0}, {1})", max),
    (1, "floor({0} * {t}(0.25))", lambda x: math.floor(x / 4)),
    (1, "ceil({0} * {t}(0.25))", lambda x: math.ceil(x / 4)),
    (1, "trunc({0} * {t}(0.25))", lambda x: math.trunc(x / 4)),
    (1, "roundEven({0} * {t}(0.25))", lambda x: round(x / 4)),
    (1, "fract({0} * {t}(0.25)) * {t}(4)", lambda x: x % 4),
    (1, "clamp({0} * {t}(0.125), {t}(0), {t}(1)) * {t}(8)", lambda x: min(max(x, 0), 8)),
]

COMPARISONS = [("<", operator.lt), ("<=", operator.le), (">", operator.gt), (">=", operator.ge),
               ("==", operator.eq), ("!=", operator.ne)]

BOOLEAN_OPERATIONS = [
    (1, "!{0}", operator.not_),
    (2, "{0} && {1}", operator.and_),
    (2, "{0} || {1}", operator.or_),
    (2, "{0} != {1}", operator.ne),
]

REDUCTIONS = [("Add", operator.add), ("Mul", operator.mul), ("Min", min), ("Max", max),
              ("And", operator.and_), ("Or", operator.or_), ("Xor", operator.xor)]


def identity(name, t):
    lowest = -(1 << t.bits - 1) if t.signed else 0
    return t.wrap({"Mul": 1, "And": -1, "Min": lowest - 1, "Max": lowest}.get(name, 0))
