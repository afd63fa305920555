"""What llc is asked to compile for, and what follows from that: the widths of pointers, and the data layout."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from laneproof.ir.layout import DataLayout
from laneproof.ir.module import is_local
from laneproof.ir.values import Attributes
from laneproof.support.errors import InputError
from laneproof.support.lit_script import Option, read_options

DEFAULT_CPU = "sm_80"
TARGET_OPTIONS = ("mtriple", "march", "mcpu", "mattr", "O")
# The first PTX version for each target, from that target on. LLVM 19 takes no other by default.
_PTX_VERSIONS = {0: 70, 86: 71, 87: 74, 88: 90, 89: 78, 90: 80, 100: 86, 103: 88, 110: 90, 120: 87, 121: 88}
_WEAK = frozenset({"weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally"})
_PTX_FEATURE = re.compile(r"\+ptx(\d{2,3})")


@dataclass(frozen=True)
class LlcFlags:
    """An empty field leaves the choice to llc."""

    triple: str = "nvptx64"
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

    def for_cpu(self, cpu: str) -> LlcFlags:
        """With a PTX version that is new enough for it."""
        if not (found := re.fullmatch(r"sm_(\d{2,3})([af]?)", cpu)):
            raise InputError(f"--mcpu takes a target such as sm_90, not {cpu!r}")
        least = _PTX_VERSIONS[max(first for first in _PTX_VERSIONS if first <= int(found[1]))]
        stated = [int(version[1]) for version in map(_PTX_FEATURE.fullmatch, self.features) if version]
        others = [feature for feature in self.features if not _PTX_FEATURE.fullmatch(feature)]
        return replace(self, cpu=cpu, features=(*others, f"+ptx{max(least, *stated, 88 if found[2] == 'f' else 0)}"))

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0]

    @property
    def is_nvptx(self) -> bool:
        return self.architecture in ("nvptx", "nvptx64")

    @property
    def is_opencl(self) -> bool:
        return "nvcl" in self.triple.split("-")

    @property
    def pointer_bits(self) -> int:
        return 32 if self.architecture == "nvptx" else 64

    @property
    def arguments(self) -> list[str]:
        """For llc."""
        own = zip(
            ("mtriple", "mcpu", "mattr", "O"), (self.triple, self.cpu, ",".join(self.features), self.level), strict=True
        )
        return [*[str(Option(name, value)) for name, value in own if value], *map(str, self.options), *self.flags]

    @property
    def has_short_pointers(self) -> bool:
        options = [*self.options, *read_options(self.flags)[0]]
        switches = [option.is_on for option in options if option.name == "nvptx-short-ptr"]
        return switches[-1] if switches else Option("target-abi", "shortptr") in options

    def layout(self, llvm: int | None = None) -> DataLayout:
        return nvptx_layout(self.pointer_bits, self.has_short_pointers, llvm)


DEFAULT_TARGET = LlcFlags().for_cpu(DEFAULT_CPU)


@cache
def nvptx_layout(pointer_bits: int = 64, short_pointers: bool = False, llvm: int | None = None) -> DataLayout:
    """The back end's own data layout, which llc puts in place of the file's. By default the latest release's."""
    spaces = [3, 4, 5] if short_pointers else []
    if not llvm or llvm >= 21:
        spaces += [6, 7] if short_pointers else [6]
    short = "".join(f"-p{space}:32:32" for space in spaces)
    widest = "" if llvm and llvm < 22 else "-i256:256"
    return DataLayout(f"e-p:{pointer_bits}:{pointer_bits}{short}-i64:64-i128:128{widest}-v16:16-v32:32")


def ptx_linkages(attributes: Attributes) -> tuple[str, ...]:
    """The directives that give a definition this linkage, the usual one first. An empty one keeps it to its file."""
    if "common" in attributes:
        return "common", "weak"
    if is_local(attributes):
        return ("",)
    return ("weak",) if attributes.keys() & _WEAK else ("visible",)
