"""Early returns from the entry point, and what the remaining invocations do after them."""

import accesses
from expressions import Scope
from regions import GROUP_ID, LOCAL_ID
from scalars import BOOL, U32, Expression, apply, below, variable
from statements import Call, If, Leave, Simple, assign, noting

SUBGROUP_ID = Expression(U32, "gl_SubgroupID", lambda lane: lane.index // lane.subgroup_size)
# Below the top level, no statement counts on every invocation being active.
AFTER_RETURNS = Scope(depth=1)


def equals(value, number):
    return apply(BOOL, f"{{0}} == {number}u", lambda x: x == number, value)


def guard(source):
    """Sends away whole subgroups, single invocations, the end of the data, or any at all."""
    rng, size = source.random, source.shape.size
    limit = rng.randrange(1, size)
    condition = rng.choice((
        equals(below(2, SUBGROUP_ID), rng.randrange(2)), equals(SUBGROUP_ID, 0),
        equals(LOCAL_ID, rng.choice((0, limit))), equals(GROUP_ID, 1),
        apply(BOOL, f"{{0}} >= {limit}u", lambda i: i >= limit, LOCAL_ID),
        equals(below(3, source.expression(U32, AFTER_RETURNS)), 0)))
    return If(condition, [leave(source), []])


def leave(source):
    """Shows how far the invocation came. Others may still read what it wrote to shared memory."""
    position = source.random.randrange(len(source.variables))
    return [source.output(position, list(source.variables)[position]),
            Simple("memoryBarrierShared();", noting("early return")), Leave("return")]


def flat_run(source):
    """Many returns in a row, none inside another."""
    rng, key, length = source.random, source.fresh("r"), source.random.choice((5, 20, 80))
    start = assign(key, below(3 * length, source.expression(U32, AFTER_RETURNS)))
    steps = [Simple(f"uint {start.text}", start.effect)]
    for number in range(length):
        steps.append(If(equals(variable(U32, key), 2 * number), [
            [Simple("memoryBarrierShared();", noting("flat returns")), Leave("return")], []]))
        if rng.random() < 0.3:
            steps.append(accesses.accumulate(source, accesses.receiver(source, U32),
                                             variable(U32, key)))
    return steps


def ending(source, may_skip_barriers):
    """The last statements of the entry point."""
    rng, body = source.random, []
    for _ in range(rng.randint(1, 3)):
        roll = rng.random()
        if roll < 0.6:
            body.append(guard(source))
        elif roll < 0.7:
            body += flat_run(source)
        elif roll < 0.8:
            body.append(Call(source.fresh("f"), [flat_run(source)]))
        else:
            body.append(If(source.expression(BOOL, AFTER_RETURNS), [
                source.block(Scope(depth=1, exits=("return",)), may_leave=True), []]))
        roll = rng.random()
        if roll < 0.5 and may_skip_barriers:
            body.append(accesses.exchange(source, AFTER_RETURNS))
        elif roll < 0.7 and may_skip_barriers:
            body.append(accesses.tile_loop(source))
        else:
            body.append(source.statement(AFTER_RETURNS))
    return body
