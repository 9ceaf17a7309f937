"""Makes a valid, terminating shader with no undefined behaviour from a seed."""

import random
from dataclasses import dataclass, replace
from functools import reduce

import operations
from scalars import (BOOL, F32, I32, NARROW_AND_WIDE, OTHER_FLOATS, U32, Expression, apply, below,
                     constant, convert, variable)
from shader import COUNTERS, INPUT_WORDS, PUSHED_WORDS, Shader
from statements import (Call, If, Leave, Loop, Simple, Switch, across_subgroup, assign, for_each,
                        store)

LOCAL_ID = Expression(U32, "gl_LocalInvocationIndex", lambda lane: lane.index)
GROUP_ID = Expression(U32, "gl_WorkGroupID.x", lambda lane: lane.group)


def load(type_, array, index, is_private=False):
    def evaluate(lane):
        return (lane.variables if is_private else lane.memory)[array][index.evaluate(lane)]
    return Expression(type_, f"{array}[{index.text}]", evaluate)


@dataclass(frozen=True)
class Scope:
    depth: int = 0
    counters: tuple = ()
    exits: tuple = ()
    # Vulkan does not say which invocations are together in a switch.
    converges: bool = True


class Generator:
    def __init__(self, seed, all_types):
        self.seed = seed
        self.random = rng = random.Random(seed)
        self.types = [U32, U32, I32, F32]
        if all_types:
            self.types += rng.sample(NARROW_AND_WIDE + OTHER_FLOATS, rng.choice((0, 2, 4)))
        self.local_size = rng.choice((8, 24, 32, 40))
        count = rng.choice((4, 8, 8, 16, 70))
        self.variables = {f"v{i}": rng.choice(self.types + [BOOL]) for i in range(count)}
        # These are computed only from each other, so they are uniform until control flow diverges.
        self.calm = {name for name in self.variables if rng.random() < 0.3}
        self.arrays = {f"a{i}": (rng.choice(self.types), rng.choice((3, 8, 40)))
                       for i in range(rng.randrange(3))}
        self.names = 0

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def number(self, type_):
        rng = self.random
        if type_.float_bound:
            return rng.choice((0, 1, -1, 2, rng.randint(-type_.float_bound, type_.float_bound)))
        power = 1 << rng.randrange(type_.bits)
        return rng.choice((0, 1, -1, power, power - 1, rng.randrange(20), rng.getrandbits(64),
                           rng.getrandbits(64)))

    def cast(self, type_, value):
        if type_.float_bound and not value.type.float_bound:
            if value.type is not BOOL:
                mask = min(type_.float_bound // 2, 127)
                value = apply(value.type, f"{{0}} & {{t}}({mask})", lambda x: x & mask, value)
        elif type_.float_bound:
            value = self.clamp(value, type_.float_bound)
        elif value.type.float_bound and type_ is not BOOL:
            value = self.clamp(value, 100) if type_.bits == 8 else value
            value = value if type_.signed else apply(value.type, "abs({0})", abs, value)
        if type_ is BOOL:
            return apply(BOOL, "{0}", bool, value)
        if value.type.signed and not type_.signed and not value.type.float_bound:
            # glslang extends by the sign of the source only when the target is signed too.
            value = convert(next(t for t in NARROW_AND_WIDE + [I32]
                                 if t.signed and t.bits == type_.bits), value)
        return convert(type_, value)

    @staticmethod
    def clamp(value, bound):
        bound = min(bound, value.type.float_bound)
        return apply(value.type, f"clamp({{0}}, {{t}}({-bound}), {{t}}({bound}))",
                     lambda x: min(max(x, -bound), bound), value)

    def leaf(self, type_, scope, calm):
        rng = self.random
        names = [name for name, its_type in self.variables.items()
                 if its_type is type_ and (name in self.calm or not calm)]
        if names and rng.random() < 0.7:
            return variable(type_, rng.choice(names))
        if rng.random() < 0.5:
            return constant(type_, self.number(type_))
        words = [load(U32, "pushed", constant(U32, rng.randrange(PUSHED_WORDS))), GROUP_ID,
                 *(variable(U32, counter) for counter in scope.counters)]
        return self.cast(type_, rng.choice(words if calm else words + [LOCAL_ID] * 2))

    def expression(self, type_, scope, calm=False, depth=2):
        rng = self.random

        def inner(its_type=type_):
            return self.expression(its_type, scope, calm, depth - 1)

        def operation(rows):
            count, pattern, function = rng.choice(rows)
            return apply(type_, pattern, function, *(inner() for _ in range(count)))

        roll = rng.random()
        if depth == 0 or (roll < 0.15 and type_ is not BOOL):
            return self.leaf(type_, scope, calm)
        if type_ is BOOL and roll < 0.7:
            compared = rng.choice(self.types)
            symbol, function = rng.choice(operations.COMPARISONS)
            return apply(BOOL, f"{{0}} {symbol} {{1}}", function, inner(compared), inner(compared))
        if type_ is BOOL:
            return operation(operations.BOOLEAN_OPERATIONS)
        if roll < 0.25:
            return self.cast(type_, inner(rng.choice(self.types + [BOOL])))
        if roll < 0.32:
            return apply(type_, "{0} ? {1} : {2}", lambda c, a, b: a if c else b,
                         inner(BOOL), inner(), inner())
        if roll < 0.42:
            return self.cast(type_, self.element(inner(U32), calm))
        if not type_.float_bound:
            return operation(operations.integer_operations(type_))
        if roll < 0.7:
            return self.clamp(operation(operations.GROWING_FLOAT_OPERATIONS), type_.float_bound)
        return operation(operations.FLOAT_OPERATIONS)

    def element(self, index, calm):
        arrays = [("inputs", U32, INPUT_WORDS), ("pushed", U32, PUSHED_WORDS)]
        if not calm:
            arrays += [(name, *shape) for name, shape in self.arrays.items()]
        name, type_, length = self.random.choice(arrays)
        return load(type_, name, below(length, index), name in self.arrays)

    def subgroup_statement(self, name, scope):
        rng, type_ = self.random, self.variables[name]
        x = self.expression(type_, scope, rng.random() < 0.15, 1)

        def statement(text, function):
            return across_subgroup(name, text, x, function)

        if type_ is BOOL:
            vote, function = rng.choice((("All", all), ("Any", any)))
            return rng.choice((
                statement(f"subgroup{vote}({x.text})",
                          lambda lanes: [function(v for _, v in lanes)] * len(lanes)),
                statement("subgroupElect()", lambda lanes: [i == lanes[0][0] for i, _ in lanes])))
        if scope.depth == 0 and rng.random() < 0.3:
            mask = rng.randrange(8)
            return statement(f"subgroupShuffleXor({x.text}, {mask}u)",
                             lambda lanes: [dict(lanes)[i ^ mask] for i, _ in lanes])
        if rng.random() < 0.2:
            return statement(f"subgroupBroadcastFirst({x.text})",
                             lambda lanes: [lanes[0][1]] * len(lanes))
        op, function = rng.choice(operations.REDUCTIONS[2:4] if type_.float_bound
                                  else operations.REDUCTIONS)
        cluster = rng.choice((1, 2, 4, 8))
        forms = [("", "", lambda i, j: True), ("Inclusive", "", lambda i, j: j <= i),
                 ("Clustered", f", {cluster}u", lambda i, j: i // cluster == j // cluster)]
        if not type_.float_bound:
            forms.append(("Exclusive", "", lambda i, j: j < i))
        form, argument, counts = rng.choice(forms)

        def combine(values):
            return type_.wrap(reduce(function, values or [operations.identity(op, type_)]))
        return statement(f"subgroup{form}{op}({x.text}{argument})", lambda lanes: [
            combine([v for j, v in lanes if counts(i, j)]) for i, _ in lanes])

    def simple_statement(self, scope):
        rng = self.random
        roll, name = rng.random(), rng.choice(list(self.variables))
        if roll < 0.12 and self.arrays:
            array, (type_, length) = rng.choice(list(self.arrays.items()))
            index = below(length, self.expression(U32, scope, rng.random() < 0.3, 1))
            return store(array, index, self.expression(type_, scope), is_private=True)
        if roll < 0.17:
            counter, amount = rng.randrange(COUNTERS), self.expression(U32, scope, roll < 0.14)

            def add(lane):
                counters = lane.memory["counters"]
                counters[counter] = U32.wrap(counters[counter] + amount.evaluate(lane))
            return for_each(f"atomicAdd(counters[{counter}], {amount.text});", add)
        if roll < 0.3 and scope.converges:
            return self.subgroup_statement(name, scope)
        return assign(name, self.expression(self.variables[name], scope, name in self.calm,
                                            rng.choice((0, 1, 2, 3))))

    def statement(self, scope):
        rng = self.random
        roll, calm = rng.random(), rng.random() < 0.4
        inner = replace(scope, depth=scope.depth + 1)
        if roll < 0.55 + 0.1 * scope.depth:
            return self.simple_statement(scope)
        roll = rng.random()
        if roll < 0.5:
            return If(self.expression(BOOL, scope, calm),
                      [self.block(inner, True), self.block(inner, True) if roll < 0.25 else []])
        if roll < 0.82:
            counter = self.fresh("i")
            count = (constant(U32, rng.randrange(5)) if roll < 0.58
                     else below(5, self.expression(U32, scope, calm, 1)))
            inner = replace(inner, counters=(*scope.counters, counter),
                            exits=(*scope.exits, "break", "break", "continue"))
            return Loop(counter, count, rng.random() < 0.3, [self.block(inner, rng.random() < 0.1)])
        if roll < 0.92:
            inner = replace(inner, exits=(*scope.exits, "break", "break"), converges=False)
            return Switch(below(5, self.expression(U32, scope, calm, 1)),
                          [self.block(inner, True) for _ in range(rng.randint(2, 4))])
        inner = replace(inner, counters=(), exits=("return",))
        return Call(self.fresh("f"), [self.block(inner)])

    def block(self, scope, may_leave=False):
        rng = self.random
        body = [self.statement(scope) for _ in range(rng.randint(0 if may_leave else 2, 4))]
        if may_leave and scope.exits and rng.random() < 0.5:
            body.append(Leave(rng.choice(scope.exits)))
        return body

    def exchange(self):
        """Passes a value between invocations through shared memory."""
        name = self.random.choice(list(self.variables))
        partner = below(self.local_size, self.expression(U32, Scope(), self.random.random() < 0.3))
        steps = [store("exchange", LOCAL_ID, self.expression(U32, Scope())),
                 assign(name, self.cast(self.variables[name], load(U32, "exchange", partner)))]
        return Simple(" ".join(step.text + " barrier();" for step in steps),
                      lambda lanes: [step.run(lanes) for step in steps])

    def output(self, position, name):
        value, count = variable(self.variables[name], name), len(self.variables)
        if value.type.bits == 64 and not value.type.float_bound:
            value = apply(value.type, "{0} + ({0} >> 32) * {t}(3)",
                          lambda x: x + (x >> 32) * 3, value)
        index = apply(U32, f"({{0}} * {self.local_size}u + {{1}}) * {count}u + {position}u",
                      lambda g, i: (g * self.local_size + i) * count + position, GROUP_ID, LOCAL_ID)
        return store("outputs", index, convert(U32, self.cast(I32, value)))

    def shader(self):
        rng, body = self.random, []
        for position, (name, type_) in enumerate(self.variables.items()):
            start = GROUP_ID if name in self.calm else LOCAL_ID
            index = apply(U32, f"({{0}} + {position}u) % {INPUT_WORDS}u",
                          lambda i, offset=position: (i + offset) % INPUT_WORDS, start)
            word = load(U32, "inputs", index)
            if type_.bits == 64 and not type_.float_bound:
                word = apply(type_, "{0} * {t}(0x100000003ul)", lambda x: x * 0x100000003,
                             convert(type_, word))
            body.append(assign(name, self.cast(type_, word)))
        for _ in range(rng.randint(4, 16)):
            body.append(self.exchange() if rng.random() < 0.08 else self.statement(Scope()))
        body += [self.output(position, name) for position, name in enumerate(self.variables)]
        return Shader(self.seed, self.local_size, self.variables, self.arrays,
                      [U32.wrap(self.number(U32)) for _ in range(INPUT_WORDS)],
                      [U32.wrap(self.number(U32)) for _ in range(PUSHED_WORDS)], body)
