"""Loops whose exit tests compute with floats that are not exact.

Vulkan allows more than one count for such a loop. So the shader checks what all of them have in
common: the loop ends at the first iteration whose test holds, and that is one whose exact value
is within rounding error of the bound.
"""

import math
import struct
from itertools import count

from accesses import accumulate, receiver
from scalars import U32, Expression
from statements import Simple, noting, together

# The code for `struct`, the relative error of one operation, and the most iterations.
FORMATS = {16: ("e", 2.0 ** -10, 24), 32: ("f", 2.0 ** -22, 200), 64: ("d", 2.0 ** -22, 200)}


def rounded(type_, value):
    code = FORMATS[type_.bits][0]
    return struct.unpack(code, struct.pack(code, value))[0]


def measures(type_, rng):
    """Rows of GLSL over the count `n` and the float `x`, the step of `x` from 1, and the value."""
    c, e, growth = (rounded(type_, rng.uniform(*span)) for span in ((0.1, 3), (0, 2), (1.03, 1.2)))
    d = rng.randrange(3, 100)
    rows = [(f"T(n) / T({d})", "", lambda n: n / d)] * 3 + [
        (f"T(n) * T({c}lf) + T({e}lf)", "", lambda n: n * c + e),
        (f"T(n) * T({c}lf) * T({growth}lf)", "", lambda n: n * c * growth),
        (f"fma(T(n), T({c}lf), T({e}lf))", "", lambda n: n * c + e),
        ("sqrt(T(n))", "", math.sqrt),
        ("x", f"x += T({c}lf);", lambda n: 1 + n * c),
        (f"x / T({d})", f"x += T({c}lf);", lambda n: (1 + n * c) / d),
        ("x", f"x *= T({growth}lf);", lambda n: growth ** n)]
    if type_.bits == 32:
        rows += [("log2(T(n + 3u))", "", lambda n: math.log2(n + 3)),
                 ("exp2(T(n) / 16.0)", "", lambda n: 2 ** (n / 16))]
    return rows


def float_loop(source):
    rng = source.random
    type_ = rng.choice([each for each in source.types if each.float_bound])
    _, error, most = FORMATS[type_.bits]
    measure, step, exact = rng.choice(measures(type_, rng))
    # Counts that have small factors invite partial unrolling.
    target = rng.choice((rng.randint(1, 8), rng.randint(1, most), 4 * rng.randint(1, most // 4)))
    bound = rounded(type_, exact(target + rng.choice((0, 0, 0, 0.5))))
    slack = (target + 16) * error
    fewest, latest = (next(n for n in count() if exact(n) > bound * (1 + side * slack))
                      for side in (-1, 1))

    ends = f"{rng.choice(('>=', '>'))} T({bound}lf)"
    advance = f"highest = max(highest, m); ++n; {step}"
    loop = rng.choice((f"for (;;) {{ m = {measure}; if (m {ends}) break; {advance} }}",
                       f"m = {measure}; while (!(m {ends})) {{ {advance} m = {measure}; }}"))
    text = f"uint n = 0u; T x = T(1), highest = T(0), m; {loop}"
    holds = f"m {ends} && !(highest {ends}) && n >= {fewest}u && n <= {latest}u"
    verdict = Expression(U32, f"({holds} ? 1u : 2u)".replace("T(", f"{type_.name}("), lambda _: 1)
    kind = "float exit, " + ("one count" if fewest == latest else "several counts")
    text = text.replace("T(", f"{type_.name}(").replace("T x", f"{type_.name} x")
    return together([Simple(text, noting(kind)),
                     accumulate(source, receiver(source, U32), verdict)])
