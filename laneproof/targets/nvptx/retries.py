"""Shows that a compare-and-swap loop needs only two passes to be run.

After the first attempt fails, the word that it read is replaced by any word. If the second then fails too, and leaves
the registers as the first did but for its own word, a third pass would only repeat the second. So it is enough to look
at the runs in which the second attempt counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

from laneproof.execute.memory.environment import Environment
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.registers import Registers, RegisterValue
from laneproof.targets.nvptx.syntax import PtxInstruction, Register, registers_in


class Moment(NamedTuple):
    attempts: int
    impure: int
    """How many instructions have been run that neither compute a register nor are fences."""


class _Failure(NamedTuple):
    """What a failed attempt leaves."""

    word: Term
    carried: dict[Register, Term]
    """In terms of that word."""
    scratch: set[Register]
    generalised: Registers


class RetryLoop:
    """It is told of each pass through one loop, whether or not that turns out to be such a loop."""

    def __init__(self, env: Environment, body: Sequence[PtxInstruction]) -> None:
        self._env, self._read_first = env, _read_before_written(body)
        self._moment = Moment(0, 0)
        self.entry: Registers = {}
        self._failure: _Failure | None = None
        self.last_seen: Term
        """The word that the first attempt is taken to have read. The second must count if it is still there."""

    def enter(self, state: Registers, moment: Moment) -> None:
        if self._failure and self._failure.generalised != state:
            self._failure = None
        self.entry, self._moment = dict(state), moment

    def is_retry(self, moment: Moment) -> bool:
        """Whether this pass made one attempt, and did nothing else."""
        return moment == (self._moment.attempts + 1, self._moment.impure + 1)

    def repeats(self, state: Registers, word: Term) -> bool:
        """Whether going round again adds nothing. If it does add something, `state` is generalised."""
        changed = {register for register, held in state.items() if held != self.entry.get(register)}
        failure, self._failure = self._failure, None
        if failure:
            due = t.substitute(failure.carried.values(), {failure.word: word})
            is_alike = all(state[register].value is value for register, value in zip(failure.carried, due, strict=True))
            if not is_alike or not changed <= {*failure.carried, *failure.scratch}:
                raise Unsupported("a compare-and-swap loop that carries more than the word it read is not modelled")
            return True
        carried = {register: held.value for register, held in state.items() if register in changed & self._read_first}
        self.last_seen = self._env.fresh("memory", word.sort)
        general = t.substitute(carried.values(), {word: self.last_seen})
        state |= {register: RegisterValue(value) for register, value in zip(carried, general, strict=True)}
        scratch = changed - carried.keys()
        state |= {each: RegisterValue(self._env.fresh("unwritten", each.bits)) for each in state if each in scratch}
        self._failure = _Failure(word, carried, scratch, dict(state))
        return False


def _read_before_written(body: Sequence[PtxInstruction]) -> set[Register]:
    """It need not be exact: any other register that changes is made arbitrary."""
    read: set[Register] = set()
    written: set[Register] = set()
    for instruction in body:
        sources = [*instruction.operands[1:], *([] if instruction.guard is None else [instruction.guard])]
        read |= set(registers_in(sources)) - written
        written |= set(registers_in(instruction.operands[:1]))
    return read
