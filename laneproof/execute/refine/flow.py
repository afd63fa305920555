"""Runs a control-flow graph once, with paths merged wherever they meet. IR and PTX both use it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

Node = TypeVar("Node", bound=Hashable)
State = TypeVar("State")

MAX_ROUNDS = 256  # of a loop whose exit does not depend on the inputs
MAX_UNSURE_ROUNDS = 9
MAX_STEPS = 10_000
LOOP_TOO_LONG = f"a loop can run more often than it is unrolled ({MAX_UNSURE_ROUNDS - 1} times if inputs decide)"


def run_graph(
    entry: Node,
    state: State,
    successors: Callable[[Node], Sequence[Node]],
    step: Callable[[Node, Term, State], Iterable[tuple[Node, Term, State]]],
    merge: Callable[[Term, State, State], State],
) -> Term:
    """`step` runs a node under a guard and gives the edges taken, each with its own guard and state.

    The result is the condition under which the run was cut off in a loop.
    """
    rank = _ranks(entry, successors)
    waiting: dict[Node, tuple[Term, State]] = {entry: (t.TRUE, state)}
    guards: dict[Node, set[Term]] = {}
    rounds: Counter[Node] = Counter()
    cut = t.FALSE
    for _ in range(MAX_STEPS):
        node = min(waiting, key=rank.__getitem__)
        guard, state = waiting.pop(node)
        rounds[node] += 1
        guards.setdefault(node, set()).add(guard)
        if rounds[node] > MAX_ROUNDS or len(guards[node]) > MAX_UNSURE_ROUNDS:
            cut, edges = t.or_(cut, guard), list[tuple[Node, Term, State]]()
        else:
            edges = list(step(node, guard, state))
        for target, taken, after in edges:
            if taken is t.FALSE:
                continue
            if target in waiting:
                other_guard, other = waiting[target]
                taken, after = t.or_(other_guard, taken), merge(taken, after, other)
            waiting[target] = taken, after
        if not waiting:
            return cut
    raise Unsupported(f"more than the limit of {MAX_STEPS:,} basic blocks are run")


def _ranks(entry: Node, successors: Callable[[Node], Sequence[Node]]) -> dict[Node, int]:
    """Reverse post-order: but for loops, a node comes after all that lead to it."""
    finished: list[Node] = []
    seen, stack = {entry}, [(entry, list(successors(entry)))]
    while stack:
        rest = stack[-1][1]
        if not rest:
            finished.append(stack.pop()[0])
        elif (target := rest.pop()) not in seen:
            seen.add(target)
            stack.append((target, list(successors(target))))
    return {node: -place for place, node in enumerate(finished)}
