"""What llc is asked to compile for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from laneproof.support.lit_script import Option, read_options

TARGET_OPTIONS = ("mtriple", "march", "mcpu", "mattr", "O")
_SWITCHES = ("unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math", "approx-func-fp-math")


@dataclass(frozen=True)
class LlcFlags:
    """An empty field leaves the choice to llc."""

    triple: str
    cpu: str = ""
    features: tuple[str, ...] = ()
    level: str = ""
    options: tuple[Option, ...] = ()
    """The other options of a RUN line."""
    flags: tuple[str, ...] = ()
    """The user's own, which are passed on as they are."""

    def with_options(self, options: Sequence[Option]) -> LlcFlags:
        """The last of a name counts, features add up, and -march replaces the triple's first part."""
        last = {option.name: option.value or "" for option in options}
        architecture, dash, rest = (last.get("mtriple") or self.triple).partition("-")
        features = [part for name, value in options if name == "mattr" for part in (value or "").split(",") if part]
        return replace(
            self,
            triple=(last.get("march") or architecture) + dash + rest,
            cpu=last.get("mcpu", self.cpu),
            features=(*self.features, *features),
            level=last.get("O", self.level),
            options=(*self.options, *[option for option in options if option.name not in TARGET_OPTIONS]),
        )

    def with_flags(self, flags: Sequence[str]) -> LlcFlags:
        """The user's flags take the place of a RUN line's options of the same name."""
        given = [flag for flag in flags if flag.startswith("-") and Option.read(flag).name in TARGET_OPTIONS]
        given = [flag for flag in given if Option.read(flag).value]
        names = {option.name for option in read_options(flags)[0]}
        return replace(
            self.with_options(read_options(given)[0]),
            options=tuple(option for option in self.options if option.name not in names),
            flags=tuple(flag for flag in flags if flag not in given),
        )

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0]

    @property
    def last_options(self) -> dict[str, Option]:
        """Of a RUN line and then of the user, by name."""
        return {option.name: option for option in [*self.options, *read_options(self.flags)[0]]}

    @property
    def attributes(self) -> dict[str, str]:
        """The attributes that the floating-point options give to each function that does not state them."""
        last = self.last_options
        found = {name: "true" for name in _SWITCHES if (option := last.get(f"enable-{name}")) and option.is_on}
        found |= {name: last[name].value or "" for name in ("denormal-fp-math", "denormal-fp-math-f32") if name in last}
        if Option("fp-contract", "fast") in last.values():
            found["fp-contract"] = "true"
        return found

    @property
    def arguments(self) -> list[str]:
        """For llc."""
        own = zip(
            ("mtriple", "mcpu", "mattr", "O"), (self.triple, self.cpu, ",".join(self.features), self.level), strict=True
        )
        return [*[str(Option(name, value)) for name, value in own if value], *map(str, self.options), *self.flags]
