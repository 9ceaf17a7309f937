"""Variable pointers, which pass through selects, phis and calls, and differ between invocations.

GLSL has none, so they are spelled with GL_EXT_spirv_intrinsics.
"""

from dataclasses import dataclass

from accesses import accumulate, receiver
from regions import Index
from scalars import BOOL, U32, Expression, apply
from statements import assign, for_each

WORKGROUP, STORAGE_BUFFER = 4, 12
VARIABLE_POINTERS = 4442
# glslang 12 cannot name a type in spirv_type. It gives this id to the result of the first function,
# and spirv-val refuses the module if that ever changes.
UINT_ID = 6


@dataclass
class Pointer:
    """Points to one of the invocation's own slots. Its value is the array's name and an index."""
    name: str
    targets: list

    def prelude(self):
        storage = WORKGROUP if self.targets[0].is_shared else STORAGE_BUFFER
        return ["#define POINTER "
                f"spirv_type(capabilities = [{VARIABLE_POINTERS}], id = 32, {storage}, {UINT_ID})",
                "uint first_function() { return 0u; }",
                "spirv_instruction(id = 65) POINTER address(spirv_by_reference uint x);",
                "spirv_instruction(id = 169) POINTER choose(bool c, POINTER x, POINTER y);",
                "spirv_instruction(id = 61) uint load(POINTER p);",
                "spirv_instruction(id = 62) void store(POINTER p, uint x);"]

    @staticmethod
    def address(slots, number):
        index = slots.own(number)
        return Expression(None, f"address({slots.text(index)})",
                          lambda lane: (slots.name, index.value.evaluate(lane)))

    def initialize(self):
        zero = Expression(U32, "first_function()", lambda lane: 0)
        return assign(self.name, self.address(self.targets[0], Index(zero, 1)))

    def value(self):
        return Expression(None, self.name, lambda lane: lane.variables[self.name])

    def new_value(self, source, scope):
        if source.random.random() < 0.3:
            return source.random.choice(source.pointers).value()
        slots = source.random.choice(self.targets)
        return self.address(slots, source.slot_number(slots, scope))

    def statement(self, source, scope):
        roll = source.random.random()
        if roll < 0.2:
            return assign(self.name, self.new_value(source, scope))
        if roll < 0.4:
            condition = source.expression(BOOL, scope, roll < 0.25, 1)
            a, b = self.new_value(source, scope), self.new_value(source, scope)
            return assign(self.name, Expression(
                None, f"choose({condition.text}, {a.text}, {b.text})",
                lambda lane: (a if condition.evaluate(lane) else b).evaluate(lane)))

        def read(lane):
            array, index = lane.variables[self.name]
            return lane.memory[array][index]
        old = Expression(U32, f"load({self.name})", read)
        if roll < 0.65:
            return accumulate(source, receiver(source, U32), old)
        new = apply(U32, "{0} * 5u + {1}", lambda a, b: a * 5 + b, old,
                    source.expression(U32, scope, False, 1))

        def write(lane):
            array, index = lane.variables[self.name]
            lane.memory[array][index] = new.evaluate(lane)
        return for_each(f"store({self.name}, {new.text});", write)
