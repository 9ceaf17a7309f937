"""Large structs and arrays, which are copied whole, and passed and returned by value."""

from dataclasses import replace

from accesses import accumulate, receiver
from scalars import BOOL, U32, Expression, below, constant
from shader import INPUT_WORDS
from statements import for_each, note, together

LENGTHS = (24, INPUT_WORDS, INPUT_WORDS, 130, 520)


class Aggregates:
    """Two local structs of one type. Each value is a list: the items, and then the head."""

    def __init__(self, source, scope):
        self.source, self.scope = source, scope
        self.length = source.random.choice(LENGTHS)
        self.type = source.fresh("A")
        self.names = [source.fresh("g"), source.fresh("g")]

    def definitions(self):
        name, length = self.type, self.length
        return (f"struct {name} {{ uint head; uint items[{length}]; }};",
                f"layout(binding = 0) readonly buffer W{name} "
                f"{{ uint all{name}[{INPUT_WORDS}]; }};",
                f"uint peek{name}(uint a[{length}], uint i, uint j) "
                "{ a[i] += 7u; return a[i] * 3u + a[j]; }",
                f"{name} flip{name}({name} a, uint i) {{ a.items[i] = ~a.head; return a; }}",
                f"void swap{name}(inout {name} a, inout {name} b) "
                f"{{ {name} c = a; a = b; b = c; }}")

    def word(self):
        return self.source.expression(U32, self.scope, self.source.random.random() < 0.3, 1)

    def index(self):
        rng = self.source.random
        if rng.random() < 0.3:
            return constant(U32, rng.choice((0, self.length - 1, rng.randrange(self.length))))
        return below(self.length, self.word())

    def fill(self, name):
        head, factor = self.word(), self.source.random.randrange(1, 99)

        def effect(lane):
            start = head.evaluate(lane)
            lane.variables[name] = [U32.wrap(start + k * factor) for k in range(self.length)]
            lane.variables[name].append(start)
        return for_each(f"{self.type} {name}; {name}.head = {head.text}; "
                        f"for (uint k = 0u; k < {self.length}u; ++k) "
                        f"{name}.items[k] = {name}.head + k * {factor}u;", effect)

    def copy(self, to, other):
        rng = self.source.random
        is_whole = rng.random() < 0.6
        from_buffer = self.length == INPUT_WORDS and rng.random() < 0.5
        condition = rng.choice((constant(BOOL, True), self.source.expression(BOOL, self.scope)))
        copied = slice(None) if is_whole and not from_buffer else slice(self.length)

        def effect(lane):
            if condition.evaluate(lane):
                note(lane, "aggregate copy")
                values = lane.memory["inputs"] if from_buffer else lane.variables[other]
                lane.variables[to][copied] = values[copied]
        text = (f"{to}.items = all{self.type}" if from_buffer else
                f"{to} = {other}" if is_whole else f"{to}.items = {other}.items")
        return for_each(f"if ({condition.text}) {text};", effect)

    def write(self, to, _other):
        index, value = self.index(), self.word()

        def effect(lane):
            lane.variables[to][index.evaluate(lane)] = value.evaluate(lane)
        return for_each(f"{to}.items[{index.text}] = {value.text};", effect)

    def flip(self, to, other):
        index, argument = self.index(), self.source.random.choice((to, other))

        def effect(lane):
            note(lane, "aggregate returned")
            result = list(lane.variables[argument])
            result[index.evaluate(lane)] = U32.wrap(~result[-1])
            lane.variables[to] = result
        return for_each(f"{to} = flip{self.type}({argument}, {index.text});", effect)

    def swap(self, to, other):
        return for_each(f"swap{self.type}({to}, {other});", lambda lane: lane.variables.update(
            {to: lane.variables[other], other: lane.variables[to]}))

    def peek(self, name, _other):
        """The callee changes its own copy, which the caller must not see."""
        first, second = self.index(), self.index()

        def value(lane):
            note(lane, "aggregate argument")
            items, i, j = lane.variables[name], first.evaluate(lane), second.evaluate(lane)
            return U32.wrap((items[i] + 7) * 3 + items[j] + (7 if i == j else 0))
        return self.observe(f"peek{self.type}({name}.items, {first.text}, {second.text})", value)

    def digest(self, name):
        """Depends on every item, so that no wrong one goes unseen."""
        total = self.source.fresh("x")

        def effect(lane):
            *items, head = lane.variables[name]
            weighted = sum(item * (2 * k + 1) for k, item in enumerate(items))
            lane.variables[total] = U32.wrap(head + weighted)
        return [for_each(f"uint {total} = {name}.head; for (uint k = 0u; k < {self.length}u; ++k) "
                         f"{total} += {name}.items[k] * (2u * k + 1u);", effect),
                self.observe(total, lambda lane: lane.variables[total])]

    def observe(self, text, value):
        return accumulate(self.source, receiver(self.source, U32), Expression(U32, text, value))


def aggregate_statement(source, scope):
    rng, pair = source.random, Aggregates(source, scope)
    steps = [pair.fill(name) for name in pair.names]
    for _ in range(rng.randint(2, 4)):
        step = rng.choice((pair.copy, pair.copy, pair.write, pair.flip, pair.swap, pair.peek))
        steps.append(step(*rng.sample(pair.names, 2)))
    steps += [step for name in pair.names for step in pair.digest(name)]
    return replace(together(steps), definitions=pair.definitions())
