"""Typed arrays in buffers and in shared memory, and the indices that stay inside them."""

import operator
from dataclasses import dataclass, field

from scalars import I32, U32, Expression, Type, apply, constant, convert
from statements import for_each

GROUPS = 2
LOCAL_ID = Expression(U32, "gl_LocalInvocationIndex", lambda lane: lane.index)
GROUP_ID = Expression(U32, "gl_WorkGroupID.x", lambda lane: lane.group)


@dataclass(frozen=True)
class Index:
    value: Expression
    highest: int

    @staticmethod
    def of(number):
        return Index(constant(U32, number), number)

    def __add__(self, other):
        if self.highest == 0 or other.highest == 0:
            return self if self.highest else other
        return Index(apply(U32, "{0} + {1}", operator.add, self.value, other.value),
                     self.highest + other.highest)

    def __mul__(self, factor):
        return self if factor == 1 else self.mapped(f"{{0}} * {factor}u", lambda x: x * factor)

    def mapped(self, pattern, function):
        return Index(apply(U32, pattern, function, self.value),
                     max(map(function, range(self.highest + 1))))

    def reversed(self):
        return self.mapped(f"{self.highest}u - {{0}}", lambda x: self.highest - x)

    def bent(self, rng):
        """An index that looks almost linear, and is not."""
        limit = rng.randint(0, self.highest)
        edge = apply(I32, "max({0} - 2, 0)", lambda x: max(x - 2, 0), convert(I32, self.value))
        return rng.choice((
            self.mapped(f"min({{0}}, {limit}u)", lambda x: min(x, limit)),
            self.mapped("{0} & 15u", lambda x: x & 15), self.mapped("{0} % 12u", lambda x: x % 12),
            self.mapped("{0} ^ 1u", lambda x: x ^ 1), self.mapped("{0} | 4u", lambda x: x | 4),
            self.mapped("{0} / 2u", lambda x: x // 2), self.reversed(),
            Index(convert(U32, edge), self.highest)))


@dataclass(frozen=True)
class Shape:
    """Of a workgroup."""
    width: int
    height: int

    @property
    def size(self):
        return self.width * self.height

    def local_index(self):
        return Index(LOCAL_ID, self.size - 1)

    def global_x(self):
        return Index(Expression(U32, "gl_GlobalInvocationID.x",
                                lambda lane: lane.group * self.width + lane.index % self.width),
                     GROUPS * self.width - 1)

    def global_index(self):
        if self.height == 1:
            return self.global_x()
        return Index(GROUP_ID, GROUPS - 1) * self.size + self.local_index()

    def lane_indices(self):
        x = Expression(U32, "gl_LocalInvocationID.x", lambda lane: lane.index % self.width)
        y = Expression(U32, "gl_LocalInvocationID.y", lambda lane: lane.index // self.width)
        in_subgroup = Expression(U32, "gl_SubgroupInvocationID",
                                 lambda lane: lane.index % lane.subgroup_size)
        column = Index(x, self.width - 1)
        return [self.local_index(), self.global_x(), column, Index(in_subgroup, 31),
                Index(y, self.height - 1) * (self.width + 1) + column]


@dataclass
class Table:
    """Never written. It is as long as its highest index needs, and has a view as vectors."""
    name: str
    type: Type
    qualifiers: str
    length: int = 1
    views: set = field(default_factory=lambda: {1})
    values: list = None
    is_shared = is_written = False

    @staticmethod
    def random(name, type_, rng):
        return Table(name, type_, rng.choice(("readonly ", "restrict readonly ", "")))

    def fill(self, number):
        # A prime period is as good as fresh numbers, and cheaper.
        period = [self.type.wrap(number(self.type)) for _ in range(61)]
        self.values = [period[i % 61] for i in range(self.length)]

    def declaration(self, binding):
        return [f"layout(binding = {binding}) {self.qualifiers}buffer B{self.name}x{width} "
                f"{{ {self.type.vector_name(width)} {self.name}x{width}[]; }};"
                for width in sorted(self.views)]

    def read(self, index, width=1):
        """With a width, the text is a vector and evaluates to a list."""
        self.length = max(self.length, (index.highest + 1) * width)
        self.views.add(width)
        at = index.value.evaluate
        return Expression(self.type, f"{self.name}x{width}[{index.value.text}]",
                          (lambda lane: self.values[at(lane)]) if width == 1 else
                          (lambda lane: self.values[at(lane) * width:(at(lane) + 1) * width]))


@dataclass
class Slots:
    """Each invocation owns `count` elements, which it may read and write at any time.

    Those of neighbouring invocations are contiguous in the planar layouts, and an invocation's own
    are in the others. What nobody owns must keep its value.
    """
    name: str
    type: Type
    shape: Shape
    is_shared: bool
    width: int  # The components of an element.
    count: int
    layout: str
    skew: int  # Unowned elements at the start, which misalign the rest.
    values: list = None
    is_written = True

    @staticmethod
    def random(name, type_, shape, rng, is_shared, width=None):
        layout = rng.choice(("planar", "planar", "planar backwards", "packed", "packed", "gaps"))
        return Slots(name, type_, shape, is_shared, width or rng.choice((1, 1, 1, 2, 4)),
                     rng.choice((1, 2, 3, 4, 4, 6)), layout, rng.choice((0, 0, 0, 1, 2, 4)))

    def owner(self):
        return self.shape.local_index() if self.is_shared else self.shape.global_index()

    def place(self, owner, number):
        if self.layout.startswith("planar"):
            owner = Index(owner.value, self.owner().highest)
            owner = owner if self.layout == "planar" else owner.reversed()
            return number * (owner.highest + 1) + owner + Index.of(self.skew)
        return owner * (self.count + (self.layout == "gaps")) + Index.of(self.skew) + number

    def own(self, number):
        return self.place(self.owner(), number)

    def length(self):
        return self.own(Index.of(self.count - 1)).highest + 3

    def fill(self, _number):
        self.values = [i % 11 for i in range(self.length() * self.width)]

    def declaration(self, binding):
        element = self.type.vector_name(self.width)
        if self.is_shared:
            return [f"shared {element} {self.name}[{self.length()}];"]
        return [f"layout(binding = {binding}) buffer B{self.name} {{ {element} {self.name}[]; }};"]

    def text(self, index, component=None):
        swizzle = "" if component is None or self.width == 1 else "." + "xyzw"[component]
        return f"{self.name}[{index.value.text}]{swizzle}"

    def read(self, index, component):
        at = index.value.evaluate
        return Expression(self.type, self.text(index, component),
                          lambda lane: lane.memory[self.name][at(lane) * self.width + component])

    def write(self, index, values, component=None):
        """Writes a whole element, or else one value to that component."""
        def effect(lane):
            start = index.value.evaluate(lane) * self.width + (component or 0)
            results = [value.evaluate(lane) for value in values]
            lane.memory[self.name][start:start + len(results)] = results
        parts = ", ".join(value.text for value in values)
        return for_each(f"{self.text(index, component)} = "
                        f"{self.type.vector_name(len(values))}({parts});", effect)
