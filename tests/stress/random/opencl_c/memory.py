"""Memory as bytes, reached through unions, casts and pointers that are chosen at run time.

Each work-item has two arenas to itself in each address space that it can write, and shares two
constant ones. A pointer variable always points to byte 0 or 16 of an arena, so REACH bytes after it
are safe, at any alignment. In the evaluator a pointer is an arena's name and an offset.
"""

from dataclasses import dataclass
from typing import Callable

from opencl_c.language import INTEGERS, c_name
from scalars import BOOL, U32, Expression, apply, below
from statements import assign, for_each, note

ARENA_BYTES = 48
REACH = 32
SPACES = ["private", "global", "local", "constant"]
# The members of the union: how C names the array of each, its type, its offset and its length.
MEMBERS = [(name, next(t for t in INTEGERS if c_name(t) == type_), offset, length)
           for name, type_, offset, length in (
               ("bytes", "uchar", 0, 48), ("words", "uint", 0, 12), ("longs", "long", 0, 6),
               ("mixed.tag", "char", 0, 3), ("mixed.shorts", "short", 4, 5),
               ("mixed.wide", "ulong", 16, 2), ("packed.ints", "int", 1, 4))]
ELEMENTS = [("uchar", 1), ("short", 2), ("uint", 4), ("float", 4), ("long", 8)]

PRELUDE = [
    "typedef union {",
    "  uchar bytes[48]; uint words[12]; long longs[6]; uint4 vectors[3];",
    "  struct { char tag[3]; short shorts[5]; ulong wide[2]; } mixed;",
    "  struct __attribute__((packed)) { char first; int ints[4]; } packed;",
    "} Arena;",
    "uint changed_copy(Arena copy, uint i, uint j) { copy.bytes[i]++; return copy.words[j]; }",
    "void exchange(uint* a, uint* b) { const uint t = *a; *a = *b + 1u; *b = t; }",
    *(f"{space} uchar* pick_{space}({space} uchar* a, {space} uchar* b, bool first) "
      "{ if (first) return a; return b; }" for space in SPACES),
]


@dataclass(frozen=True)
class Pointer:
    text: str
    evaluate: Callable


def read(lane, place, type_):
    name, at = place
    return int.from_bytes(lane.variables[name][at:at + type_.bits // 8], "little",
                          signed=type_.signed)


def write(lane, place, type_, value):
    name, at = place
    size = type_.bits // 8
    lane.variables[name][at:at + size] = (value % (1 << type_.bits)).to_bytes(size, "little")


def moved(place, bytes_):
    return place[0], place[1] + bytes_


class Memory:
    """The pointer expressions and memory statements of one kernel. `source` makes the integers."""

    def __init__(self, source):
        self.source, self.random = source, source.random
        self.spaces = ["private", *self.random.sample(SPACES, self.random.randrange(4))]

    def index(self, limit, scope):
        rng = self.random
        if rng.random() < 0.5:
            fixed = rng.randrange(limit)
            return Expression(U32, f"{fixed}u", lambda _: fixed)
        return below(limit, self.source.leaf(U32, scope, rng.random() < 0.3))

    def arena(self, space):
        return f"{space}{self.random.randrange(2)}"

    def pointer(self, space, scope, depth=1):
        rng, roll = self.random, self.random.random()
        if roll < 0.35:
            name = f"to_{space}{rng.randrange(2)}"
            return Pointer(name, lambda lane: lane.variables[name])
        if roll < 0.7 or depth == 0:
            arena, half = self.arena(space), self.index(2, scope)
            return Pointer(f"(({space} uchar*)&{arena}->vectors[{half.text}])",
                           lambda lane: (arena, 16 * half.evaluate(lane)))
        a, b = (self.pointer(space, scope, depth - 1) for _ in range(2))
        if roll < 0.76:
            return Pointer(f"(({space} uchar*)((uintptr_t){a.text} + 20u) - 20)", a.evaluate)
        if roll < 0.82:
            slot = self.index(2, scope)
            return Pointer(f"kept_{space}[{slot.text}]",
                           lambda lane: lane.variables[f"kept_{space}"][slot.evaluate(lane)])
        test = self.source.expression(BOOL, scope, rng.random() < 0.3, 1)
        text = rng.choice((f"({test.text} ? {a.text} : {b.text})",
                           f"pick_{space}({a.text}, {b.text}, {test.text})"))
        return Pointer(text, lambda lane: (a if test.evaluate(lane) else b).evaluate(lane))

    def place(self, space, scope):
        """An integer lvalue: its type, and a Pointer whose text is the lvalue itself."""
        rng = self.random
        if rng.random() < 0.35:
            member, type_, offset, length = rng.choice(MEMBERS)
            arena, index = self.arena(space), self.index(length, scope)
            return type_, Pointer(
                f"{arena}->{member}[{index.text}]",
                lambda lane: (arena, offset + index.evaluate(lane) * type_.bits // 8))
        type_, base = rng.choice(INTEGERS), self.pointer(space, scope)
        index = self.index(REACH * 8 // type_.bits, scope)
        return type_, Pointer(
            f"(({space} any_{c_name(type_)}*){base.text})[{index.text}]",
            lambda lane: moved(base.evaluate(lane), index.evaluate(lane) * type_.bits // 8))

    def load(self, scope):
        space = self.random.choice(self.spaces)
        if self.random.random() < 0.1:
            a, b = self.pointer(space, scope), self.pointer(space, scope)
            return Expression(BOOL, f"({a.text} == {b.text})",
                              lambda lane: int(a.evaluate(lane) == b.evaluate(lane)))
        type_, place = self.place(space, scope)
        return Expression(type_, place.text, lambda lane: read(lane, place.evaluate(lane), type_))

    def writable_space(self):
        return self.random.choice([space for space in self.spaces if space != "constant"])

    def store(self, scope):
        type_, place = self.place(self.writable_space(), scope)
        value = self.source.expression(type_, scope, depth=1)
        return for_each(f"{place.text} = {value.text};",
                        lambda lane: write(lane, place.evaluate(lane), type_, value.evaluate(lane)))

    def move_pointer(self, scope):
        space, slot = self.random.choice(self.spaces), self.index(2, scope)
        pointer = self.pointer(space, scope)
        if self.random.random() < 0.75:
            return assign(f"to_{space}{self.random.randrange(2)}", pointer)

        def keep(lane):
            lane.variables[f"kept_{space}"][slot.evaluate(lane)] = pointer.evaluate(lane)
            note(lane, "pointer in memory")
        return for_each(f"kept_{space}[{slot.text}] = {pointer.text};", keep)

    def copy_vector(self, scope):
        """A vload and a vstore at any element, of two to eight."""
        rng, spaces = self.random, (self.random.choice(self.spaces), self.writable_space())
        name, size = rng.choice(ELEMENTS)
        length = rng.choice([n for n in (2, 3, 4, 8) if n * size <= REACH])
        ends = [(self.pointer(space, scope), self.index(REACH // size - length + 1, scope), space)
                for space in spaces]
        source, target = (f"({space} any_{name}*){base.text} + {index.text}"
                          for base, index, space in ends)

        def copy(lane):
            (a, i), (b, j) = (moved(base.evaluate(lane), index.evaluate(lane) * size)
                              for base, index, _ in ends)
            lane.variables[b][j:j + length * size] = lane.variables[a][i:i + length * size]
        return for_each(f"vstore{length}(vload{length}(0, {source}), 0, {target});", copy)

    def copy_arena(self, _):
        source = self.arena(self.random.choice(self.spaces))
        target = self.arena(self.writable_space())

        def copy(lane):
            lane.variables[target][:] = lane.variables[source]
            note(lane, "union copy")
        return for_each(f"*{target} = *{source};", copy)

    def pass_arena(self, scope):
        arena = self.arena(self.random.choice(self.spaces))
        i, j = self.index(ARENA_BYTES, scope), self.index(ARENA_BYTES // 4, scope)

        def result(lane):
            copy, byte = bytearray(lane.variables[arena]), i.evaluate(lane)
            copy[byte] = (copy[byte] + 1) % 256
            note(lane, "union by value")
            return int.from_bytes(copy[4 * j.evaluate(lane):][:4], "little")
        return self.source.assign_any(
            Expression(U32, f"changed_copy(*{arena}, {i.text}, {j.text})", result))

    def walk(self, scope):
        """A loop whose variable is a pointer."""
        space, type_ = self.random.choice(self.spaces), self.random.choice(INTEGERS)
        start, count = self.pointer(space, scope), self.index(5, scope)
        total, kind = self.source.fresh("sum"), f"{space} any_{c_name(type_)}"

        def value(lane):
            places = (moved(start.evaluate(lane), i * type_.bits // 8)
                      for i in range(count.evaluate(lane)))
            return U32.wrap(sum(read(lane, place, type_) for place in places))
        step = self.source.assign_any(Expression(U32, total, value))
        step.text = (f"{{ uint {total} = 0u; for ({kind} *p = ({kind}*){start.text}, "
                     f"*end = p + {count.text}; p < end; ++p) {total} += (uint)*p; {step.text} }}")
        return step

    def exchange_variables(self, scope):
        """Passes the addresses of scalar variables, which may be the same one."""
        names = [name for name, type_ in self.source.variables.items() if type_ is U32]
        first, second, other = (self.random.choice(names) for _ in range(3))
        test = apply(BOOL, "{0}", bool, self.index(2, scope))

        def exchange(lane):
            a, values = first if test.evaluate(lane) else second, lane.variables
            values[a], values[other] = U32.wrap(values[other] + 1), values[a]
            note(lane, "pointer to a scalar")
        return for_each(f"exchange({test.text} ? &{first} : &{second}, &{other});", exchange)

    def statement(self, scope):
        return self.random.choices(
            (self.store, self.move_pointer, self.copy_vector, self.copy_arena, self.pass_arena,
             self.walk, self.exchange_variables), (8, 4, 2, 1, 1, 2, 1))[0](scope)
