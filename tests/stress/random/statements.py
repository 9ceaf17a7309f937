"""Statements, which print themselves and run on a list of invocations in lockstep.

`run` returns the invocations that go on to the next statement. The others are marked with why
they left, until the construct that they left takes them back.
"""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Callable

from scalars import Expression


@dataclass
class Invocation:
    group: int
    index: int
    subgroup_size: int
    # What the workgroup and the dispatch have in common, by name.
    memory: dict
    variables: dict = field(default_factory=dict)
    left_by: str = ""


def run_all(statements, lanes):
    for statement in statements:
        if not lanes:
            break
        lanes = statement.run(lanes)
    return lanes


def take_back(lanes, *reasons):
    for lane in lanes:
        if lane.left_by in reasons:
            lane.left_by = ""
    return [lane for lane in lanes if not lane.left_by]


def indented(statements):
    return ["  " + line for statement in statements for line in statement.lines()]


@dataclass
class Simple:
    text: str
    effect: Callable  # Takes the active invocations of the workgroup.
    definitions: tuple = ()  # Lines that it needs outside any function.
    bodies = ()

    def lines(self):
        return [self.text]

    def run(self, lanes):
        self.effect(lanes)
        return lanes


def note(lane, kind):
    """Records that a kind of program was executed, for the test of the generator's reach."""
    lane.memory["kinds"].add(kind)


def noting(kind):
    return lambda lanes: note(lanes[0], kind)


def for_each(text, effect):
    return Simple(text, lambda lanes: [effect(lane) for lane in lanes])


def together(steps, separator=" "):
    """Simple statements that the reducer must keep or drop as one."""
    return Simple("{ " + "".join(step.text + separator for step in steps) + "}",
                  lambda lanes: [step.run(lanes) for step in steps])


def assign(name, value):
    return for_each(f"{name} = {value.text};",
                    lambda lane: lane.variables.update({name: value.evaluate(lane)}))


def declare(name, value):
    step = assign(name, value)
    return Simple(f"{value.type.name} {step.text}", step.effect)


def store(array, index, value, is_private=False):
    def effect(lane):
        place = lane.variables if is_private else lane.memory
        place[array][index.evaluate(lane)] = value.evaluate(lane)
    return for_each(f"{array}[{index.text}] = {value.text};", effect)


def across_subgroup(name, text, operand, function):
    """`function` maps the active lanes' (index, value) pairs to their results."""
    def effect(lanes):
        for _, members in groupby(lanes, lambda lane: lane.index // lane.subgroup_size):
            members = list(members)
            results = function([(lane.index, operand.evaluate(lane)) for lane in members])
            for lane, result in zip(members, results, strict=True):
                lane.variables[name] = result
    return Simple(f"{name} = {text};", effect)


@dataclass
class Leave:
    how: str  # break, continue or return.
    bodies = ()

    def lines(self):
        return [self.how + ";"]

    def run(self, lanes):
        for lane in lanes:
            lane.left_by = self.how
        return []


@dataclass
class If:
    condition: Expression
    bodies: list

    def lines(self):
        return [f"if ({self.condition.text}) {{", *indented(self.bodies[0]), "} else {",
                *indented(self.bodies[1]), "}"]

    def run(self, lanes):
        taken = [self.condition.evaluate(lane) for lane in lanes]
        for side, body in zip((True, False), self.bodies):
            run_all(body, [lane for lane, way in zip(lanes, taken) if bool(way) == side])
        return take_back(lanes)


@dataclass
class Loop:
    counter: str
    count: Expression
    tests_last: bool
    bodies: list

    def lines(self):
        i, count, body = self.counter, self.count.text, indented(self.bodies[0])
        if self.tests_last:
            return [f"{{ uint {i} = 0u; do {{", *body, f"}} while (++{i} < {count}); }}"]
        return [f"for (uint {i} = 0u; {i} < {count}; {i}++) {{", *body, "}"]

    def run(self, lanes):
        inside, round_ = lanes, 0
        while inside:
            for lane in inside:
                lane.variables[self.counter] = round_
            if round_ > 0 or not self.tests_last:
                inside = [lane for lane in inside if round_ < self.count.evaluate(lane)]
            run_all(self.bodies[0], inside)
            inside, round_ = take_back(inside, "continue"), round_ + 1
        return take_back(lanes, "break")


@dataclass
class StridedLoop:
    """Counts from `start` to `end` in steps. Nothing in its body leaves it."""
    counter: str
    start: Expression
    end: Expression
    step: int
    bodies: list

    def lines(self):
        i, start, end = self.counter, self.start.text, self.end.text
        return [f"for (uint {i} = {start}; {i} < {end}; {i} += {self.step}u) {{",
                *indented(self.bodies[0]), "}"]

    def run(self, lanes):
        i, inside = self.counter, lanes
        for lane in lanes:
            lane.variables[i] = self.start.evaluate(lane)
        while inside := [lane for lane in inside if lane.variables[i] < self.end.evaluate(lane)]:
            run_all(self.bodies[0], inside)
            for lane in inside:
                lane.variables[i] += self.step
        return lanes


@dataclass
class Switch:
    """The last body is the default. A body that does not break falls through."""
    selector: Expression
    bodies: list

    def lines(self):
        labels = [f"case {case}u:" for case in range(len(self.bodies) - 1)] + ["default:"]
        cases = [line for label, body in zip(labels, self.bodies)
                 for line in (label + " {", *indented(body), "}")]
        return [f"switch ({self.selector.text}) {{", *cases, "}"]

    def run(self, lanes):
        starts = [min(self.selector.evaluate(lane), len(self.bodies) - 1) for lane in lanes]
        for case, body in enumerate(self.bodies):
            run_all(body, [lane for lane, start in zip(lanes, starts)
                           if start <= case and not lane.left_by])
        return take_back(lanes, "break")


@dataclass
class Call:
    """A function of its own, which works on the shader's global variables."""
    name: str
    bodies: list

    def lines(self):
        return [f"{self.name}();"]

    def definition(self):
        return [f"void {self.name}() {{", *indented(self.bodies[0]), "}"]

    def run(self, lanes):
        run_all(self.bodies[0], lanes)
        return take_back(lanes, "return")


def walk(statements):
    """Every statement, the inner ones before what holds them."""
    for statement in statements:
        for body in statement.bodies:
            yield from walk(body)
        yield statement
