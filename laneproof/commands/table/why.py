"""`--why`: the rules that one configuration breaks, and the row nearest to it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite

from laneproof.commands.table.definition import FixedCell, FloatValue, Row, SymbolicCell, TableCase, Trial, Value
from laneproof.commands.table.listing import TableListing, sound_rows, variables
from laneproof.commands.table.points import model_at
from laneproof.reports.wording import cell_text
from laneproof.smt import terms as t
from laneproof.support.behaviours import no_such
from laneproof.support.errors import InputError
from laneproof.support.softfloat import FORMATS, Format


@dataclass(frozen=True)
class WhyAnswer:
    inputs: Row
    filled: list[str]
    """The parameters that were not given, and were taken from the nearest row."""
    trial: Trial
    nearest: Row | None

    @property
    def legal(self) -> bool:
        return not self.trial.breaches and self.trial.columns is not None


def explain(listing: TableListing, text: str) -> WhyAnswer:
    given = _parse(listing, text)
    nearest = min(listing.rows, key=lambda row: _distance(given, row), default=None)
    filled = [name for name in listing.parameters if name not in given]
    if filled and nearest is None:
        raise InputError(f"--why needs a value for {', '.join(filled)}")
    inputs = {name: (given if name in given else nearest or {})[name] for name in listing.parameters}
    trial = listing.definition.trial(inputs) if listing.definition.trial else _evaluate(listing.cases, inputs)
    return WhyAnswer(inputs, filled, trial, nearest)


def _parse(listing: TableListing, text: str) -> Row:
    given: Row = {}
    for item in filter(str.strip, text.split(",")):
        name, equals, value = map(str.strip, item.partition("="))
        if not equals:
            raise InputError(f"--why takes NAME=VALUE,..., not {item.strip()!r}")
        if name not in listing.parameters:
            raise no_such("parameter", name, listing.parameters)
        if name in given:
            raise InputError(f"--why gives {name} twice")
        given[name] = _value(listing.cases, name, value)
    if not given:
        raise InputError(f"--why takes NAME=VALUE,... for {', '.join(listing.parameters)}")
    return given


def _value(cases: Sequence[TableCase], name: str, text: str) -> Value:
    cells = [case.parameters[name] for case in cases]
    values = [cell.value for cell in cells if isinstance(cell, FixedCell)]
    symbolic = next((cell for cell in cells if isinstance(cell, SymbolicCell)), None)
    if symbolic:
        values += [False, True] if symbolic.term.sort == t.BOOL else symbolic.labels.values()
    named = {cell_text(value): value for value in values}
    for spelling in (text, text.strip("'\""), text.lower()):
        if spelling in named:
            return named[spelling]
    if symbolic and symbolic.notation:
        with suppress(ValueError):
            if symbolic.admits(number := symbolic.notation.number(text.strip("'\""))):
                return symbolic.value(number)
        raise InputError(f"--why {name}={text}: that is no {symbolic.notation.domain}")
    if symbolic and symbolic.format:
        return _float(symbolic.format, name, text)
    if formats := [FORMATS[value["type"]] for value in values if isinstance(value, FloatValue)]:
        if (given := _float(formats[0], name, text)) not in values:
            raise no_such(f"value of {name}", text, named)
        return given
    try:
        number = int(text, 10 if text.isdigit() else 0)
    except ValueError:
        if named:
            raise no_such(f"value of {name}", text, named) from None
        raise InputError(f"{name} takes a number, not {text!r}") from None
    if symbolic and symbolic.admits(number):
        return symbolic.value(symbolic.raw(number))
    if number in values:
        return values[values.index(number)]
    raise InputError(
        f"{name} cannot be {text}" + (f"; choose from {', '.join(named)}" if named else ": it does not fit")
    )


def _float(format: Format, name: str, text: str) -> FloatValue:
    """From a number, from bits in hexadecimal, or from both as they are printed."""
    text = text.rpartition("(")[2].removesuffix(")")
    try:
        bits = int(text, 16) if text.startswith("0x") else format.nearest(float(text))
    except ValueError:
        raise InputError(f"{name} takes a number, or bits such as 0x3c, not {text!r}") from None
    if bits >> format.bits:
        raise InputError(f"{name} cannot be {text}: it does not fit")
    if not text.startswith("0x") and repr(float(text)) not in (format.text(bits), repr(format.value(bits))):
        raise InputError(f"{name} cannot be {text}, which {format} rounds to {format.text(bits)}")
    return FloatValue(format.to_json(bits))


def _distance(given: Row, row: Row) -> tuple[int, float]:
    """Fewest changes, then smallest in proportion."""
    changes = [(value, row[name]) for name, value in given.items() if value != row[name]]
    return len(changes), sum(_gap(a, b) for a, b in changes)


def _gap(a: Value, b: Value) -> float:
    if isinstance(a, FloatValue) and isinstance(b, FloatValue) and isfinite(a) and isfinite(b):
        x, y = float(a), float(b)
        return abs(x - y) / (abs(x) + abs(y) or 1)
    return abs(a - b) / (abs(a) + abs(b)) if isinstance(a, int) and isinstance(b, int) else 1


def _evaluate(cases: Sequence[TableCase], inputs: Row) -> Trial:
    """For code with no named rules, all that can be said is whether it accepts the input."""
    for case in cases:
        cells = case.parameters.items()
        if all(inputs[name] == cell.value for name, cell in cells if isinstance(cell, FixedCell)):
            point = tuple(cell.raw_of(inputs[name]) for name, cell in cells if isinstance(cell, SymbolicCell))
            model = model_at(variables(case), point)
            if model[sound_rows(case)]:
                return Trial([], {})
            for obligation in case.obligations:
                if model[t.and_(*case.assumptions, obligation.violated)]:
                    return Trial([], None, f"{obligation.message} at {obligation.location}")
    return Trial([], None, "the function does not accept it")
