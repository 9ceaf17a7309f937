"""Loops and tiles whose memory traffic a compiler reshapes.

They are short and almost all accesses, so that it unrolls them, widens or samples their loads,
changes the layout of shared memory, and drops the barriers that only part one thread from itself.
"""

import operator
from dataclasses import dataclass
from typing import Any

from accesses import accumulate, component, offsets, receiver
from expressions import load
from regions import LOCAL_ID, Index, Table
from scalars import (BOOL, I32, NARROW_AND_WIDE, U32, Expression, apply, below, constant, convert,
                     variable)
from shader import PUSHED_WORDS
from statements import Invocation, Simple, declare, for_each, noting, store, together

MOST_ITERATIONS = 11
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
               "!=": operator.ne}


def argument(source: Any, bound: int) -> Expression:
    return below(bound, load(U32, "pushed", constant(U32, source.random.randrange(PUSHED_WORDS))))


def record_reads(source: Any, position: Index) -> Simple:
    """Reads a few neighbours from a table of its own: small ones at odd places, or vectors."""
    rng = source.random
    is_small = source.all_types and rng.random() < 0.6
    type_ = rng.choice(NARROW_AND_WIDE[:4]) if is_small else U32
    table = Table.random(source.fresh("table"), type_, rng)
    source.extra_regions.append(table)
    name, lane = receiver(source, type_), source.shape.local_index()
    start = lane * rng.choice((1, 1, 2, 3, 9, 14)) + position * rng.choice((1, 1, 3, 17))
    if is_small or rng.random() < 0.4:
        first = rng.randrange(3)
        return together([accumulate(source, name, table.read(start + Index.of(first + offset)))
                         for offset in offsets(rng, rng.choice((1, 1, 2, 4, 6, 8)))])
    steps = []
    for offset in range(rng.randint(1, 3)):
        vector, loaded = source.fresh("x"), table.read(start + Index.of(5 * offset), 4)
        step = declare(vector, loaded)
        steps.append(Simple(step.text.replace("uint", "uvec4", 1), step.effect))
        steps += [accumulate(source, name, component(type_, vector, i))
                  for i in range(rng.choice((3, 4, 4)))]
    return together(steps)


def counted_loop(source: Any) -> Simple:
    """Counts up or down by any comparison, often close to where its counter would wrap."""
    rng = source.random
    type_, symbol = rng.choice((U32, I32)), rng.choice(list(COMPARISONS))
    sign = -1 if ">" in symbol or (symbol == "!=" and rng.random() < 0.5) else 1
    name, tests_last = source.fresh("i"), symbol != "!=" and rng.random() < 0.3
    step = constant(U32, rng.choice((1, 1, 2, 5)))
    if symbol != "!=" and rng.random() < 0.3:
        step = apply(U32, "{0} + 1u", lambda x: x + 1, argument(source, 5))
    count = rng.choice((argument(source, 9), below(9, LOCAL_ID), below(3, LOCAL_ID)))
    # Bounds that lie within a few steps of the type's ends are the hard ones.
    lowest = -(1 << 31) if type_.signed else 0
    ends = (lowest, lowest + (1 << 32) - 1)[::sign]
    change = apply(type_, f"{{0}} * {{t}}({sign})", lambda x: x * sign, convert(type_, step))
    span = apply(type_, "{0} * {1}", operator.mul, change, convert(type_, count))
    origin = constant(type_, rng.choice((ends[0], ends[0], 100)))
    if rng.random() < 0.3:
        # Only a strict test lets the counter stop at the type's last value.
        margin = 0 if "=" not in symbol[1:] and not tests_last else 5 * sign
        origin = apply(type_, "{0} - {1}", operator.sub, constant(type_, ends[1] - margin), span)
    bound = apply(type_, "{0} + {1}", operator.add, origin, span)
    counter = variable(type_, name)
    distance = convert(U32, apply(type_, f"({{0}} - {{1}}) * {{t}}({sign})",
                                  lambda i, first: (i - first) * sign, counter, origin))
    body = record_reads(source, Index(distance, 5 * MOST_ITERATIONS))
    goes_on = apply(BOOL, f"{{0}} {symbol} {{1}}", COMPARISONS[symbol], counter, bound)

    def run(lane: Invocation) -> None:
        is_first = tests_last
        while is_first or goes_on.evaluate(lane):
            body.run([lane])
            lane.variables[name] = type_.wrap(lane.variables[name] + change.evaluate(lane))
            is_first = False
    inside = f"{{ {body.text} {name} += {change.text}; }}"
    text = (f"do {inside} while ({goes_on.text});" if tests_last
            else f"while ({goes_on.text}) {inside}")
    return together([declare(name, origin), for_each(text, run), Simple("", noting("counted loop")),
                     accumulate(source, receiver(source, type_), counter)])


@dataclass
class Tile:
    """A shared array that is written whole before it is read."""
    name: str
    values: list[int]
    is_shared = is_written = True

    def fill(self, _number: object) -> None:
        pass

    def declaration(self, _binding: int) -> list[str]:
        return [f"shared uint {self.name}[{len(self.values)}];"]


def tile_exchange(source: Any) -> Simple:
    """Each invocation writes a row, and reads along the rows of others, near or far."""
    rng, size = source.random, source.shape.size
    length = rng.choice((1, 2, 4, 4, 8))
    pitch, skew = rng.choice((length, length, 8, 16, 24)), rng.choice((0, 0, 1))
    tile = Tile(source.fresh("tile"), [0] * (size * pitch + skew))
    source.extra_regions.append(tile)
    own, barrier = source.shape.local_index(), Simple("barrier();", noting("tile exchange"))
    writes = [store(tile.name, (own * pitch + Index.of(skew + i)).value,
                    apply(U32, f"{{0}} * 77u + {i}u", lambda x, i=i: x * 77 + i, LOCAL_ID))
              for i in range(length)]
    distance, limit = rng.choice((1, 2, 4, 7, 8, 16)), rng.randrange(size + 1)
    partner = rng.choice((
        own.mapped(f"{{0}} ^ {distance % 8}u", lambda i: i ^ distance % 8), own.reversed(),
        own.mapped(f"min({{0}} + {distance}u, {size - 1}u)", lambda i: min(i + distance, size - 1)),
        own.mapped("{0} & ~7u", lambda i: i & ~7) + Index(argument(source, 8), 7),
        own.mapped(f"{{0}} % 8u * {size // 8}u + {{0}} / 8u",
                   lambda i: i % 8 * size // 8 + i // 8)))
    name = receiver(source, U32)
    reads = together([
        accumulate(source, name, load(U32, tile.name, (partner * pitch + Index.of(skew + i)).value))
        for i in offsets(rng, length)])
    if rng.random() < 0.4:
        guarded = reads
        reads = Simple(f"if ({LOCAL_ID.text} < {limit}u) {guarded.text}",
                       lambda lanes: guarded.run([lane for lane in lanes if lane.index < limit]))
    return together([*writes, barrier, reads])
