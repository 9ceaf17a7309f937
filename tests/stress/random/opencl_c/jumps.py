"""Labelled blocks with `goto` between any two of them, which makes most such graphs irreducible."""

from dataclasses import dataclass

from statements import indented, note, run_all, take_back


def goto(graph, block):
    """What a Leave says to jump to a block. The number past the last stands for the graph's end."""
    return f"goto {graph}_{block}"


@dataclass
class Graph:
    """The first body chooses where to enter. A body that does not jump falls into the next.

    Each block uses up some fuel, so that the graph is left after at most `fuel` of them.
    """
    name: str
    fuel: int
    bodies: list

    def lines(self):
        end = len(self.bodies)
        lines = [f"{{ uint {self.name} = 0u;", *indented(self.bodies[0])]
        for block in range(1, end):
            lines += [f"{self.name}_{block}: if ({self.name}++ >= {self.fuel}u) "
                      f"{goto(self.name, end)};", *indented(self.bodies[block])]
        return [*lines, f"{self.name}_{end}: ; }}"]

    def run(self, lanes):
        entries = {self.run_lane(lane) for lane in lanes}
        if len(entries - {None}) > 1:
            note(lanes[0], "cycle entered at two blocks")
        return take_back(lanes)

    def run_lane(self, lane):
        """Returns the block that the lane entered at, if it came back there later."""
        targets = {goto(self.name, block): block for block in range(1, len(self.bodies) + 1)}
        block, path = 0, []
        while block < len(self.bodies) and len(path) <= self.fuel:
            path.append(block)
            run_all(self.bodies[block], [lane])
            if lane.left_by and lane.left_by not in targets:
                break
            block, lane.left_by = targets.get(lane.left_by, block + 1), ""
        return path[1] if len(path) > 2 and path[1] in path[2:] else None
