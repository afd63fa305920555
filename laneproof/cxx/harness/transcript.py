"""What a run prints, and its exit status, as a sequence of tokens that the solver can compare with another run's.

A token is one character, or one number with its conversion. Equal sequences print equal text. The converse may fail, as
for `%u` of 12 and `12`, which a replay then shows.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, NoReturn

from laneproof.cxx.clang.program import Program
from laneproof.execute.memory.values import Pointer, Value
from laneproof.execute.source import library
from laneproof.execute.source.library import Hook, HookCall
from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term

_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d*)?)(hh|h|ll|l|j|z|t)?(.?)|[^%]+", re.S)
_BITS = {"hh": 8, "h": 16, None: 32}
STATUS = "exit status"
_STDOUT, _CHARACTER = "stdout", "%c"
_EXITS = ("exit", "_exit", "_Exit")
_STREAMS = {"standard_output": _STDOUT, "standard_error": "stderr"}


class Token(NamedTuple):
    guard: Term
    stream: str
    conversion: str
    value: Term
    """64 bits."""

    def text(self, model: Model) -> str:
        number = model.signed(self.value) if self.conversion.endswith("d") else model[self.value]
        return self.conversion % number


class Transcript:
    def __init__(self) -> None:
        self.tokens: list[Token] = []

    def hooks(self, program: Program) -> dict[str, Hook]:
        """For the library's functions that print or exit."""
        undefined = [name for name, function in program.module.functions.items() if not function.is_defined]
        hooks: dict[str, Hook] = {name: partial(self._exit, name) for name in undefined if name in _EXITS}
        return hooks | {name: partial(self._print, name) for name in undefined if re.fullmatch(library.PRINTING, name)}

    def _print(self, name: str, call: HookCall) -> Value:
        result = _run_model(name, call)
        if name != "fflush":
            # Reading a string may split the path and start the call again, so nothing is kept until all is read.
            stream, parts = _stream(call, name), list(_parts(call, name))
            guard = _reached(call)
            self.tokens += [token for part in parts for token in _normalised(Token(guard, stream, *part))]
        return result

    def _exit(self, name: str, call: HookCall) -> Value:
        self.tokens.append(Token(_reached(call), STATUS, "%d", t.resize(t.extract(call.term(0), 0, 8), 64)))
        return _run_model(name, call)

    def texts(self, model: Model) -> dict[str, str]:
        """By stream."""
        found: dict[str, str] = {}
        for token in self.tokens:
            if model[token.guard]:
                found[token.stream] = found.get(token.stream, "") + token.text(model)
        return found

    def differences(self, other: "Transcript") -> Iterator[Term]:
        """For each stream, a term that is true, for some value of a fresh position, where the two differ."""
        if all(token.guard.is_const and token.value.is_const for token in self.tokens + other.tokens):
            yield t.boolean(self.texts(Model()) != other.texts(Model()))
            return
        for stream in dict.fromkeys(token.stream for token in self.tokens + other.tokens):
            sides = [[token for token in each.tokens if token.stream == stream] for each in (self, other)]
            conversions = list(dict.fromkeys(token.conversion for tokens in sides for token in tokens))
            position = t.var(f"a position in {stream}", max(map(len, sides)).bit_length())
            (kind, value), (other_kind, other_value) = (_token_at(tokens, position, conversions) for tokens in sides)
            yield t.or_(t.ne(kind, other_kind), t.ne(value, other_value))


def _reached(call: HookCall) -> Term:
    """A path's guard still holds the inputs that have failed on it, as at an `abort`, and those print no more."""
    failures = [each.violated for each in call.state.run.obligations if each.conclusive]
    return t.and_(call.guard, t.not_(t.or_(*failures)))


def _normalised(token: Token) -> list[Token]:
    """A single digit is a character, so that tokens that differ more often print differently."""
    if token.conversion not in ("%d", "%u", "%x", "%X"):
        return [token]
    is_digit = t.lt(token.value, t.const(10, 64))
    digit = Token(t.and_(token.guard, is_digit), token.stream, _CHARACTER, t.add(token.value, t.const(ord("0"), 64)))
    return [digit, token._replace(guard=t.and_(token.guard, t.not_(is_digit)))]


def _token_at(tokens: list[Token], position: Term, conversions: list[str]) -> tuple[Term, Term]:
    """Its conversion's number and its value. Past the end both are 0."""
    kind, value, count = t.const(0, 32), t.const(0, 64), t.const(0, position.sort)
    for token in tokens:
        is_here = t.and_(token.guard, t.eq(count, position))
        kind = t.ite(is_here, t.const(conversions.index(token.conversion) + 1, 32), kind)
        value = t.ite(is_here, token.value, value)
        count = t.add(count, t.ite(token.guard, t.const(1, position.sort), t.const(0, position.sort)))
    return kind, value


def _run_model(name: str, call: HookCall) -> Value:
    model = library.find(name)
    assert model
    if call.instruction.callee_name != name:
        call.state.end(f"a call of {name} through a pointer is not modelled", conclusive=False)
    return model(call)


def _refuse(call: HookCall, what: str) -> NoReturn:
    call.state.end(f"printing {what} is not modelled, so it cannot be compared", conclusive=False)


def _stream(call: HookCall, name: str) -> str:
    if name in ("printf", "puts", "putchar"):
        return _STDOUT
    file = call.values[0 if name == "fprintf" else -1]
    if not (isinstance(file, Pointer) and file.object.name in _STREAMS):
        _refuse(call, "to this stream")
    return _STREAMS[file.object.name]


def _parts(call: HookCall, name: str) -> Iterator[tuple[str, Term]]:
    """Each conversion with its value."""
    if name in ("putchar", "putc", "fputc"):
        yield _CHARACTER, t.resize(t.extract(call.term(0), 0, 8), 64)
    elif name in ("puts", "fputs"):
        yield from _characters(call, call.string(0) + ("\n" if name == "puts" else ""))
    elif name in ("printf", "fprintf"):
        yield from _formatted(call, 1 if name == "fprintf" else 0)
    else:
        _refuse(call, f"with {name}")


def _characters(call: HookCall, text: str) -> Iterator[tuple[str, Term]]:
    if "\N{REPLACEMENT CHARACTER}" in text:
        _refuse(call, "text that is not UTF-8")
    return ((_CHARACTER, t.const(byte, 64)) for byte in text.encode())


def _formatted(call: HookCall, index: int) -> Iterator[tuple[str, Term]]:
    for found in _CONVERSION.finditer(call.string(index)):
        flags, length, letter = found.groups()
        if letter is None or found[0] == "%%":
            yield from _characters(call, "%" if letter else found[0])
            continue
        index += 1
        bits = _BITS.get(length, 64)
        has_argument = index < len(call.values)
        if has_argument and found[0] == "%s":
            yield from _characters(call, call.string(index))
        elif has_argument and found[0] == _CHARACTER:
            yield _CHARACTER, t.resize(t.extract(call.term(index), 0, 8), 64)
        elif has_argument and letter and letter in "diuxXo" and call.widths[index] == max(bits, 32):
            conversion = f"%{flags}{'d' if letter == 'i' or (letter == 'u' and bits < 64 and not flags) else letter}"
            value = t.resize(t.extract(call.term(index), 0, bits), 64, signed=letter in "di")
            if value.is_const and re.fullmatch(r"-?\d*", flags):  # Python's other flags are not quite C's
                yield from _characters(call, Token(t.TRUE, "", conversion, value).text(Model()))
            else:
                yield conversion, value
        else:
            _refuse(call, found[0])
