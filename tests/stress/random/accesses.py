"""Random loads and stores in the patterns that a compiler combines, hoists and widens."""

import operator
from collections import Counter
from dataclasses import replace

from expressions import Scope, load
from regions import LOCAL_ID, Index
from scalars import BOOL, U32, Expression, apply, below, constant, variable
from shader import PUSHED_WORDS
from statements import If, Simple, StridedLoop, assign, declare, note, together


def accumulate(source, name, value):
    """Folds a value into a variable, so that no later one hides a wrong load."""
    type_ = source.variables[name]
    old, new = variable(type_, name), source.cast(type_, value)
    if type_ is BOOL:
        return assign(name, apply(BOOL, "{0} != {1}", operator.ne, old, new))
    if type_.float_bound:
        difference = apply(type_, "{1} - {0}", lambda a, b: b - a, old, new)
        return assign(name, source.clamp(difference, type_.float_bound))
    return assign(name, apply(type_, "{0} * {t}(3) + {1}", lambda a, b: a * 3 + b, old, new))


def receiver(source, type_, calm=False):
    """A variable for a value of this type: mostly one that loses none of it."""
    names = [name for name in source.variables if calm or name not in source.calm]
    exact = [name for name in names if source.variables[name] is type_]
    return source.random.choice(exact * 8 + names or list(source.variables))


def offsets(rng, count):
    """Mostly neighbours in order; at times with a gap, a repeat or another order."""
    run = list(range(count))
    if rng.random() < 0.25:
        run[rng.randrange(count)] = rng.randrange(count)
    if rng.random() < 0.25:
        rng.shuffle(run)
    return run


def load_run(source, scope):
    rng = source.random
    calm, table = rng.random() < 0.3, rng.choice(source.tables)
    start, width = source.table_index(scope, calm), rng.choice((1, 1, 1, 2, 4))
    stride = rng.choice((1, 1, 1, source.shape.size, 8))
    name, steps = receiver(source, table.type, calm), []
    for offset in offsets(rng, rng.choice((1, 2, 3, 4, 5, 8) if width == 1 else (1, 1, 2))):
        loaded = table.read(start + Index.of(offset * stride), width)
        if width == 1:
            steps.append(accumulate(source, name, loaded))
            continue
        vector = source.fresh("x")
        step = assign(vector, loaded)
        steps.append(Simple(f"{table.type.vector_name(width)} {step.text}", step.effect))
        steps += [accumulate(source, name, component(table.type, vector, i))
                  for i in offsets(rng, width)]
    return together(steps)


def component(type_, vector, i):
    return Expression(type_, f"{vector}.{'xyzw'[i]}", lambda lane: lane.variables[vector][i])


def write_slot(source, slots, number, scope, depth=1):
    rng = source.random
    if slots.width > 1 and rng.random() < 0.3:
        return slots.write(slots.own(number), [source.expression(slots.type, scope, False, depth)],
                           rng.randrange(slots.width))
    calm = rng.random() < 0.15
    return slots.write(slots.own(number), [source.expression(slots.type, scope, calm, depth)
                                           for _ in range(slots.width)])


def read_slot(source, slots, index):
    value = slots.read(index, source.random.randrange(slots.width))
    return accumulate(source, receiver(source, slots.type), value)


def slot_run(source, scope):
    """Stores, loads or both, to neighbours. One at a run-time index may come between them."""
    rng = source.random
    slots, share_of_stores = rng.choice(source.slots), rng.choice((0, 0.5, 1, 1))
    numbers = [Index.of(offset) for offset in offsets(rng, slots.count)]
    steps = [write_slot(source, slots, number, scope, rng.randrange(2))
             if rng.random() < share_of_stores else read_slot(source, slots, slots.own(number))
             for number in numbers]
    if rng.random() < 0.5:
        number = source.slot_number(slots, scope)
        steps.insert(rng.randint(0, len(steps)), rng.choice((
            write_slot(source, slots, number, scope), read_slot(source, slots, slots.own(number)))))
    return together(steps)


def copy(source, scope):
    """From a table to a slot, with at most a conversion between."""
    rng = source.random
    slots, table = rng.choice(source.slots), rng.choice(source.tables)
    start = source.table_index(scope, False)
    values = [source.cast(slots.type, table.read(start + Index.of(i))) for i in range(slots.width)]
    return slots.write(slots.own(source.slot_number(slots, scope)), values)


def access(source, scope):
    rng = source.random
    step = rng.choice((load_run, load_run, slot_run, slot_run, copy))(source, scope)
    if rng.random() < 0.8:
        return step
    # The guards of a kernel's last elements, and of its leader.
    limit = rng.randrange(source.shape.size)
    symbol, function = rng.choice((("<", operator.lt), ("==", operator.eq)))
    guard = apply(BOOL, f"{{0}} {symbol} {limit}u", lambda i: function(i, limit), LOCAL_ID)
    return If(guard, [[step], []])


def uniform_count(source, highest):
    rng = source.random
    if rng.random() < 0.4:
        return constant(U32, rng.randint(0, highest))
    return below(highest + 1, load(U32, "pushed", constant(U32, rng.randrange(PUSHED_WORDS))))


def streaming_loop(source, scope):
    """A longer loop of accesses: uniform, or with the invocations striding over one range."""
    rng, size, counter = source.random, source.shape.size, source.fresh("i")
    if rng.random() < 0.3:
        start, step, end = LOCAL_ID, size, 3 * size
    else:
        step = rng.choice((1, 1, 1, 2, 4))
        start, end = constant(U32, rng.choice((0, 0, 0, 1))), rng.choice((4, 9, 17)) * step
    scope = replace(scope, counters=(*scope.counters[-1:], (counter, end - 1)), exits=())
    body = [access(source, scope) for _ in range(rng.randint(1, 2))]
    return StridedLoop(counter, start, uniform_count(source, end), step, [body])


def note_absences(lanes, size):
    width = lanes[0].subgroup_size
    present = Counter(lane.index // width for lane in lanes)
    for first in range(0, size, width):
        if present[first // width] < min(width, size - first):
            who = "a part of a subgroup" if present[first // width] else "a whole subgroup"
            note(lanes[0], f"barrier that {who} skips")


def exchange(source, scope):
    """Reads other invocations' slots of shared memory, between barriers."""
    rng, size = source.random, source.shape.size
    slots = rng.choice([slots for slots in source.slots if slots.is_shared])
    shift, partner = rng.randrange(1, size), source.fresh("x")
    chosen = rng.choice((
        below(size, source.expression(U32, scope, rng.random() < 0.5)),
        apply(U32, f"({{0}} + {shift}u) % {size}u", lambda i: (i + shift) % size, LOCAL_ID)))
    owner = Index(variable(U32, partner), size - 1)
    barrier = Simple("barrier();", lambda lanes: note_absences(lanes, size))
    reads = [read_slot(source, slots, slots.place(owner, Index.of(offset)))
             for offset in offsets(rng, slots.count)]
    return together([write_slot(source, slots, source.slot_number(slots, scope), scope, 2),
                     declare(partner, chosen), barrier, *reads, barrier])


def tile_loop(source):
    """Barriers in a loop that the whole workgroup runs."""
    counter = source.fresh("i")
    scope = Scope(depth=1, counters=((counter, 3),))
    return StridedLoop(counter, constant(U32, 0), uniform_count(source, 4), 1,
                       [[copy(source, scope), exchange(source, scope), source.statement(scope)]])


def initialize(source, slots):
    """Shared memory starts undefined."""
    return [slots.write(slots.own(Index.of(number)),
                        [source.cast(slots.type, (source.shape.local_index()
                                                  + Index.of(number + i)).value)
                         for i in range(slots.width)])
            for number in range(slots.count)]
