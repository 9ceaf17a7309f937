"""Random statements that work across a subgroup."""

from functools import reduce

import operations
from scalars import BOOL, U32
from statements import across_subgroup


def subgroup_statement(source, name, scope, may_cluster):
    rng, type_ = source.random, source.variables[name]
    x = source.expression(type_, scope, rng.random() < 0.15, 1)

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
    if scope.depth == 0 and rng.random() < 0.3:
        # Every subgroup has at least eight invocations.
        lane = rng.randrange(8)
        return rng.choice((
            statement(f"subgroupBroadcast({x.text}, {lane}u)",
                      lambda lanes: [lanes[lane][1]] * len(lanes)),
            statement(f"subgroupShuffle({x.text}, gl_SubgroupInvocationID * {lane}u % 8u)",
                      lambda lanes: [lanes[i * lane % 8][1] for i in range(len(lanes))])))
    if type_ is U32 and rng.random() < 0.2:
        ballot = f"subgroupBallot({x.text} % 3u != 0u)"
        return statement(f"subgroupBallotExclusiveBitCount({ballot})", lambda lanes: [
            sum(v % 3 != 0 for j, v in lanes if j < i) for i, _ in lanes])
    if rng.random() < 0.2:
        return statement(f"subgroupBroadcastFirst({x.text})",
                         lambda lanes: [lanes[0][1]] * len(lanes))
    op, function = rng.choice(operations.REDUCTIONS[2:4] if type_.float_bound
                              else operations.REDUCTIONS)
    cluster = rng.choice((1, 2, 4, 8))
    forms = [("", "", lambda i, j: True), ("Inclusive", "", lambda i, j: j <= i)]
    if may_cluster:
        forms.append(("Clustered", f", {cluster}u", lambda i, j: i // cluster == j // cluster))
    if not type_.float_bound:
        forms.append(("Exclusive", "", lambda i, j: j < i))
    form, argument, counts = rng.choice(forms)

    def combine(values):
        return type_.wrap(reduce(function, values or [operations.identity(op, type_)]))
    return statement(f"subgroup{form}{op}({x.text}{argument})", lambda lanes: [
        combine([v for j, v in lanes if counts(i, j)]) for i, _ in lanes])
