"""Random statements on vectors, and on the small values that pack into a word."""

import operator

from accesses import accumulate, component, offsets, receiver
from scalars import F32, OTHER_FLOATS, U32, Expression, apply
from statements import Simple, assign, together

INTEGER = [("{0} + {1}", operator.add), ("{0} - {1}", operator.sub), ("{0} * {1}", operator.mul),
           ("{0} ^ {1}", operator.xor), ("max({0}, {1})", max)]
FLOAT = [("{0} + {1}", operator.add), ("{0} * {1}", operator.mul), ("min({0}, {1})", min),
         ("fma({0}, {1}, -{0})", lambda a, b: a * b - a),
         ("abs({0}) - {1}", lambda a, b: abs(a) - b)]
F16 = OTHER_FLOATS[0]


def gather(source, type_, width, scope):
    rng, tables = source.random, [table for table in source.tables if table.type is type_]
    if tables and width != 3 and rng.random() < 0.5:
        return rng.choice(tables).read(source.table_index(scope, rng.random() < 0.3), width)
    parts = [source.leaf(type_, scope, False) for _ in range(width)]
    return Expression(type_, f"{type_.vector_name(width)}({', '.join(p.text for p in parts)})",
                      lambda lane: [part.evaluate(lane) for part in parts])


def half_bits(whole):
    """The bits of a half float's magnitude. The sign of a zero is not predictable."""
    exponent = abs(whole).bit_length() - 1
    return (exponent + 15 << 10) + (abs(whole) << 10 - exponent) - 1024 if whole else 0


def packed(type_, width, vector):
    """The vector as one word, if it has such a form."""
    if type_ in (F16, F32) and width == 2:
        function = "packFloat2x16" if type_ is F16 else "packHalf2x16"
        return apply(U32, function + "({0}) & 0x7fff7fffu",
                     lambda v: half_bits(v[0]) | half_bits(v[1]) << 16, vector)
    if type_.bits * width == 32 and not type_.float_bound:
        return apply(U32, "pack32({0})", lambda v: sum(
            x % (1 << type_.bits) << i * type_.bits for i, x in enumerate(v)), vector)
    return None


def bounded(source, value):
    return source.clamp(value, value.type.float_bound) if value.type.float_bound else value


def vector_statement(source, scope):
    rng = source.random
    type_, width = rng.choice(source.types), rng.choice((2, 2, 3, 4, 4))
    a, b = (gather(source, type_, width, scope) for _ in range(2))
    name, roll = receiver(source, type_), rng.random()
    if roll < 0.3 and (word := packed(type_, width, a)):
        return accumulate(source, receiver(source, U32), word)
    if roll < 0.4 and type_.float_bound:
        dot = apply(type_, "dot({0}, {1})", lambda u, v: sum(map(operator.mul, u, v)), a, b)
        return accumulate(source, name, bounded(source, dot))
    pattern, function = rng.choice(FLOAT if type_.float_bound else INTEGER)
    vector = source.fresh("x")
    step = assign(vector, Expression(type_, pattern.format(a.text, b.text), lambda lane: [
        type_.wrap(function(x, y)) for x, y in zip(a.evaluate(lane), b.evaluate(lane))]))
    return together([Simple(f"{type_.vector_name(width)} {step.text}", step.effect),
                     *(accumulate(source, name, bounded(source, component(type_, vector, i)))
                       for i in offsets(rng, width))])
