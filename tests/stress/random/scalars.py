"""GLSL's scalar types, and expressions that can both print and evaluate themselves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Callable


@dataclass(frozen=True)
class Type:
    name: str
    bits: int
    signed: bool = False
    # Floats hold whole numbers up to this size, so that a product and a sum are exact, and no
    # legal fusing or reordering changes a result.
    float_bound: int = 0

    @property
    def script_name(self):
        """What AmberScript calls it."""
        return {"uint": "uint32", "int": "int32"}.get(self.name, self.name.removesuffix("_t"))

    def vector_name(self, width):
        kind = "f" if self.float_bound else "i" if self.signed else "u"
        return self.name if width == 1 else f"{kind}{self.bits}vec{width}"

    @cached_property
    def wrap(self):
        """The function that brings a value into the type. Evaluation calls nothing more often."""
        mask, sign = (1 << self.bits) - 1, 1 << self.bits - 1
        if self.float_bound:
            return lambda value: int(value) if value.__class__ is bool else value
        if self.signed:
            return lambda value: (int(value) + sign & mask) - sign
        return lambda value: int(value) & mask


BOOL = Type("bool", 1)
U32, I32 = Type("uint", 32), Type("int", 32, True)
F32 = Type("float", 32, True, 1000)
NARROW_AND_WIDE = [Type(f"{'' if signed else 'u'}int{bits}_t", bits, signed)
                   for bits in (8, 16, 64) for signed in (False, True)]
OTHER_FLOATS = [Type("float16_t", 16, True, 15), Type("double", 64, True, 30000)]


@dataclass(frozen=True)
class Expression:
    type: Type
    text: str
    evaluate: Callable  # Takes an Invocation.
    is_constant: bool = False


def constant(type_, value):
    value = type_.wrap(value)
    if type_ is BOOL:
        text = "true" if value else "false"
    elif type_.float_bound:
        text = f"{type_.name}({value})"
    else:
        text = f"{type_.name}({value % (1 << type_.bits):#x}{'ul' if type_.bits == 64 else 'u'})"
    return Expression(type_, text, lambda _: value, is_constant=True)


def apply(type_, pattern, function, *operands):
    """`pattern` is the GLSL, with {0}, {1}... for the operands and {t} for the result's type."""
    if all(operand.is_constant for operand in operands):
        # glslang would fold it, and gets some operations wrong, such as the sign of an int64_t.
        return constant(type_, function(*[operand.evaluate(None) for operand in operands]))
    text = pattern.format(*(operand.text for operand in operands), t=type_.name)
    return Expression(type_, f"{type_.name}({text})",
                      composed(type_.wrap, function, *(operand.evaluate for operand in operands)))


def composed(wrap, function, first, *others):
    """Evaluation is most of a shader's cost, so the usual counts of operands build no list."""
    if not others:
        return lambda lane: wrap(function(first(lane)))
    if len(others) == 1:
        second = others[0]
        return lambda lane: wrap(function(first(lane), second(lane)))
    return lambda lane: wrap(function(first(lane), *[each(lane) for each in others]))


def variable(type_, name):
    return Expression(type_, name, lambda lane: lane.variables[name])


def convert(type_, operand):
    return operand if operand.type is type_ else apply(type_, "{0}", lambda x: x, operand)


def below(limit, operand):
    return apply(U32, f"{{0}} % {limit}u", lambda x: x % limit, convert(U32, operand))
