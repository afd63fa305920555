"""The ways in which a file is built, and the one verdict that covers them all.

Each entry of the database that builds the file gives a configuration for the host and each device, and variants of
those. A check runs in each that gives other tokens, and the worst result counts. A configuration that the user's
build may never have can make a pass `bounded`, but never `refuted`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from laneproof.cxx.clang import allowed_flags, driver, float_rules, toolchain, toolkit
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.flags import compiler_macros, database
from laneproof.cxx.flags.definitions import BuildFiles
from laneproof.cxx.flags.includes import shadowed
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Build, Narrowing, NarrowingKind, Result, Verdict
from laneproof.verify.verdict import Outcome, combine, narrowed
from laneproof.verify.workers import Job, Lost, attempt

T = TypeVar("T")
MAX_RUNS = 16
DEFAULT_ARCHITECTURE = "sm_80"
_ARCHITECTURE = re.compile(r"(?:sm|compute|lto)_(\d+)([af]?)")
_CUDA = ("-D__CUDACC__", "-D__host__=", "-D__device__=", "-D__global__=", "-D__forceinline__=inline")
_C_KEYWORDS = (
    *("-Drestrict=__restrict", "-D_Bool=bool", "-D_Static_assert=static_assert"),
    *("-D_Alignas=alignas", "-Dtypeof=__typeof__", "-Dregister="),
)
_DEVICE_MACRO = r"CUDA_ARCH|__CUDA_?\b"  # whole, or about to be pasted
_OF_ARCHITECTURE = rf"{_DEVICE_MACRO}|NV_IF_|NV_DISPATCH|cudaFuncSetAttribute|cudaGetDeviceProp|cudaDeviceGetAttr"
_ON_NEITHER_SIDE = "neither the host nor the device can call all of the code; a kernel needs --launch"
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inl", ".inc")
_DEVICE_CODE = re.compile(r"(?m)^[\w \t<>,]*\b(__device__|__global__)\b|^[ \t]*[A-Z_]+_DEVICE\b(?![ \t]*[,=(;}])")
_DEBUG_MACRO = r"(?<!define )\b(LLVM_DEBUG|DEBUG_WITH_TYPE)\s*\("
_TOO_OLD_FOR_A_HARNESS = re.compile(r"(?<=^-std=)(c|gnu)\+\+(98|03|0x|11)$")


class NotBuilt(Exception):
    """The code under test is no part of this configuration, though it is of another."""


class Mode(Enum):
    CHECKS = auto()  # the file is compiled as it is, and its assertions are the property
    HARNESS = auto()  # its code is compiled inside C++ of ours
    COMPARISON = auto()  # likewise, and an assertion in the old version is a precondition


@dataclass(frozen=True)
class UserFlags:
    """What the user says about compiling. It is added to the flags of each entry of the build."""

    define: tuple[str, ...] = ()
    include: tuple[Path, ...] = ()
    std: str | None = None
    compile_commands: Path | None = None
    clang: str | None = None
    replay: bool = True
    unroll: int = Options.unroll


@dataclass(frozen=True)
class Configuration:
    options: Options
    entry: str = ""
    """Where its flags come from."""
    variant: str = ""
    """Which of that entry's compilations it is, such as `sm_80`."""
    refusal: str = ""
    """Why it cannot be checked."""
    trigger: str = ""
    """If set, it differs from its entry's first configuration only in code that has this pattern."""
    fallback: str = ""
    """If set, the narrowing that a pass rests on if this configuration is left undecided."""
    is_certain: bool = True
    """False if the user's program may not be built or run like this. A failure is then outside `fallback`."""
    narrowings: tuple[str, ...] = ()
    is_borrowed: bool = False
    """Its entry is another file's."""
    stray_macros: tuple[str, ...] = ()
    """Patterns for the predefined macros that the build may have otherwise than our clang does."""

    def with_flags(self, *flags: str, **changes: Any) -> "Configuration":
        """A variant. What it compiles is recorded apart."""
        return replace(self, options=replace(self.options.with_flags(*flags), units=[]), **changes)

    @property
    def macros(self) -> dict[str, str]:
        """`NAME` or `NAME=VALUE` by name, less those that only make a harness compile."""
        ours = (*_CUDA, *_C_KEYWORDS, driver.C_IN_HARNESS, driver.NOT_CLANG, driver.BY_CLANG)
        return allowed_flags.macros(flag for flag in self.options.flags if flag not in ours)

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.entry, self.variant])) or "the default flags"


def configurations(
    given: UserFlags, file: Path | str | None, mode: Mode, *, as_cpp: bool = False
) -> list[Configuration]:
    """For the command line's options and a file, or with no file for expressions. The first is the ordinary one.

    With `as_cpp`, CUDA is compiled as C++ with its qualifiers defined away, as it is with no toolkit.
    """
    path = Path(file) if file else None
    found: dict[Configuration, Configuration] = {}
    for base, language, architectures, is_built in _entries(given, path, mode):
        if language == "cuda" and not as_cpp and _can_compile_cuda(base):
            builds = list(_cuda_sides(base, architectures, mode))
        else:
            builds = [base] if path is None else _host_and_devices(base, language, architectures, is_built)
        for each in (variant for build in builds for variant in _variants(build, mode)):
            found.setdefault(replace(each, entry=""), each)
    return list(found.values())


def on_devices(given: UserFlags) -> list[Configuration]:
    """For expressions that use CUDA's types or intrinsics."""
    entries = _entries(given, None, Mode.HARNESS)
    sides = (side for base, _, named, _ in entries for side in _cuda_sides(base, named, Mode.HARNESS))
    return list({replace(side, entry=""): side for side in sides if side.options.is_device}.values())


def saved_options(flags: Sequence[Any], build: Any = None) -> Options:
    """For the flags and the build in a saved counterexample, which may come from anyone."""
    read = allowed_flags.classified(map(str, flags), Path)
    if foreign := [*read.refused, *read.dropped]:
        raise InputError(f"the saved counterexample has compiler flags that laneproof does not save: {foreign[0]}")
    options = Options(flags=(*read.honoured, "-xc") if read.language == "c" else tuple(read.honoured))
    match build:
        case {"database": str(listed), "file": str(file), "define": list(define), "include": list(include)}:
            given = UserFlags(tuple(map(str, define)), tuple(Path(str(folder)) for folder in include))
            if Path(listed).is_file():
                return replace(options, others=_other_files(given, Path(listed), Path(file)))
    return options


def _entries(given: UserFlags, file: Path | None, mode: Mode) -> Iterator[tuple[Configuration, str, list[str], bool]]:
    """Each with its language, its devices, and whether the file is known to be built that way."""
    language = _language_of(file)
    own: list[database.Entry] = []
    borrowed: list[database.Entry] = []
    if listed := database.find(file, given.compile_commands):
        own = database.building(file, listed) if file else []
        if not own:
            borrowed = database.neighbours(file, listed) if file else database.entries_of(listed)
    if not (own or borrowed):
        yield _configured(given, [], language, mode), language, [], False
    for entry in own or [entry for entry in borrowed if entry.language == language] or borrowed:
        spoken = entry.language if own else language
        flags = [*float_rules.implied_by(entry.command.compiler), *_without_itself(entry.flags.honoured, file)]
        base = _configured(given, flags, spoken, mode)
        if listed and file:
            base = replace(base, options=replace(base.options, others=_other_files(given, listed, file)))
        base = replace(base, entry=str(entry) if own else f"borrowed from {entry}", is_borrowed=not own)
        stray_macros = list(compiler_macros.stray_macros(entry.command.compiler, entry.flags.dropped))
        if not any(flag.startswith("-std=") for flag in base.options.flags):
            stray_macros.append(compiler_macros.DEFAULT_STANDARD)
        base = replace(base, stray_macros=(*base.stray_macros, *stray_macros))
        if entry.settings:
            alone = f"what includes the file does not first define {', '.join(sorted(entry.settings)[:5])}"
            base = replace(base, narrowings=(*base.narrowings, alone))
        if refused := entry.flags.refused:
            base = replace(base, refusal=f"the build's {refused[0]} may change the meaning, and is not honoured")
        yield base, spoken, entry.flags.architectures, bool(own)


def _other_files(given: UserFlags, listed: Path, file: Path) -> BuildFiles:
    def configure(entry: database.Entry) -> Options:
        flags = [*float_rules.implied_by(entry.command.compiler), *entry.flags.honoured]
        return _configured(replace(given, std=None), flags, entry.language, Mode.CHECKS).options

    include = [str(folder.absolute()) for folder in given.include]
    origin = {"database": str(listed), "file": str(file.absolute()), "define": list(given.define), "include": include}
    return BuildFiles(listed, file, configure, origin)


def _language_of(file: Path | None) -> str:
    """For a file that no entry builds."""
    with suppress(InputError):  # whoever reads it next says what is wrong with it
        if file and file.suffix in _HEADERS and file.is_file() and _DEVICE_CODE.search(read_text(file)):
            return "cuda"
    return {".c": "c", ".cu": "cuda", ".cuh": "cuda"}.get(file.suffix if file else "", "c++")


def _without_itself(flags: list[str], file: Path | None) -> list[str]:
    """A header that the build includes by force would be read twice."""
    kept: list[str] = []
    for flag in flags:
        if file and kept[-1:] == ["-include"] and Path(flag).resolve() == file.resolve():
            kept.pop()
        else:
            kept.append(flag)
    return kept


def _configured(given: UserFlags, built: Sequence[str], language: str, mode: Mode) -> Configuration:
    flags, narrowings = list(built), []
    for library in [flag for flag in built if flag.startswith("-stdlib=")]:
        if not toolchain.has_library(driver.compiler(given.clang), (library,)):
            flags.remove(library)
            narrowings.append(f"the standard library is the one that is installed, and not the build's {library}")
    if language == "c":
        flags += ["-xc"] if mode is Mode.CHECKS else [driver.C_IN_HARNESS, *_C_KEYWORDS]
    flags += [word for folder in given.include for word in ("-I", str(folder.absolute()))]
    flags += [f"-D{name}" for name in given.define]
    flags += [f"-std={given.std}"] if given.std else []
    usable_flags = flags if mode is Mode.CHECKS else [_TOO_OLD_FOR_A_HARNESS.sub(r"\1++14", flag) for flag in flags]
    options = Options(given.clang, tuple(usable_flags), given.replay, given.unroll)
    stray_macros = () if usable_flags == flags else (compiler_macros.STANDARD,)
    return Configuration(options, narrowings=tuple(narrowings), stray_macros=stray_macros)


def as_c(options: Options) -> Options:
    """The options with which a C file is compiled without its harness."""
    flags = [flag for flag in options.flags if flag not in (driver.C_IN_HARNESS, *_C_KEYWORDS)]
    return replace(options, flags=(*flags, "-xc"))


def _can_compile_cuda(build: Configuration) -> bool:
    try:
        return toolkit.is_usable(driver.toolchain_of(build.options))
    except Unsupported:
        return False


def _cuda_sides(base: Configuration, named: Sequence[str], mode: Mode) -> Iterator[Configuration]:
    """For each architecture: the host's side, which launches on the device's; and for a harness the device's alone."""
    if chosen := re.search(r"=(\d+)0$", allowed_flags.macros(base.options.flags).get("__CUDA_ARCH__", "")):
        named = [f"sm_{chosen[1]}"]
    flags = tuple(flag for flag in base.options.flags if not flag.startswith("-D__CUDA_ARCH__"))
    base = replace(base, options=replace(base.options, flags=flags))
    if not all(map(_ARCHITECTURE.fullmatch, named)):  # such as `native`
        base = replace(base, stray_macros=(*base.stray_macros, r"\b(?P<macro>__CUDA_ARCH\w*)"))
    architectures = [f"sm_{found[1]}{found[2]}" for name in named if (found := _ARCHITECTURE.fullmatch(name))]
    for number, name in enumerate(dict.fromkeys(architectures or [DEFAULT_ARCHITECTURE])):
        trigger = _OF_ARCHITECTURE if number else ""
        host = base.with_flags(driver.CUDA + name, variant=name, trigger=trigger)
        if mode is Mode.CHECKS:
            yield host
        else:
            yield replace(host, variant=f"host for {name}")
            yield host.with_flags(driver.ON_DEVICE)


def _host_and_devices(base: Configuration, language: str, named: Sequence[str], is_built: bool) -> list[Configuration]:
    """As C++: once for the host, and once for each device with `__CUDA_ARCH__`."""
    cuda = replace(base, options=replace(base.options, flags=(*_CUDA, *base.options.flags), units=[]))
    if "__CUDA_ARCH__" in allowed_flags.macros(base.options.flags):
        return [cuda if language == "cuda" else base]
    if language == "c":
        return [base]
    architectures = [found for name in named if (found := _ARCHITECTURE.fullmatch(name))]
    if vague := [name for name in named if not _ARCHITECTURE.fullmatch(name)]:
        doubt = f"the build's architecture `{vague[0]}` is {architectures[0][0] if architectures else 'sm_80'}"
        cuda = replace(cuda, narrowings=(*cuda.narrowings, doubt), trigger=_DEVICE_MACRO)
    if language != "cuda":
        cuda = replace(cuda, trigger=_DEVICE_MACRO)
        if is_built:
            cuda = replace(cuda, is_certain=False, fallback="the code runs only on the host, as in the build")
    devices = [
        cuda.with_flags(*_device_macros(each[1], each[2]), variant=f"sm_{each[1]}{each[2]}")
        for each in architectures or _ARCHITECTURE.finditer(DEFAULT_ARCHITECTURE)
    ]
    return [
        replace(cuda, variant="host", narrowings=base.narrowings, trigger="") if language == "cuda" else base,
        *devices,
    ]


def _device_macros(number: str, suffix: str) -> Iterator[str]:
    yield f"-D__CUDA_ARCH__={number}0"
    if suffix:
        yield f"-D__CUDA_ARCH_FAMILY_SPECIFIC__={number}0"
    if suffix == "a":
        yield from (f"-D__CUDA_ARCH_SPECIFIC__={number}0", f"-D__CUDA_ARCH_FEAT_SM{number}_ALL")


def _variants(build: Configuration, mode: Mode) -> Iterator[Configuration]:
    """The ordinary one has assertions on and exceptions off, whatever the build says. The others make up for that."""

    def variant(name: str, flag: str, **changes: Any) -> Configuration:
        return build.with_flags(flag, variant=f"{build.variant} {name}".strip(), **changes)

    yield build
    if "NDEBUG" in allowed_flags.macros(build.options.flags):
        fallback = build.fallback or "NDEBUG is not defined, so assertions are evaluated"
        flag = driver.WITH_NDEBUG if mode is Mode.CHECKS else driver.WITHOUT_ASSERTIONS
        is_certain = build.is_certain and mode is not Mode.COMPARISON
        yield variant("with NDEBUG", flag, fallback=fallback, is_certain=is_certain)
    elif mode is not Mode.CHECKS and not build.trigger:
        fallback = "`-debug` is not given, so LLVM_DEBUG does nothing"
        yield variant("with -debug", driver.WITH_DEBUG, trigger=_DEBUG_MACRO, fallback=fallback, is_certain=False)
    if not (build.trigger or {"-fno-exceptions", "-fexceptions", "-xc"} & set(build.options.flags)):
        yield variant("with exceptions", "-fexceptions", trigger="__cpp_exceptions|__EXCEPTIONS|cxx_exceptions")


def in_each(builds: Sequence[Configuration], run: Callable[[Options], Sequence[Result]]) -> list[Result]:
    """Runs a check in each configuration that differs in meaning, and gives the worst result of each name.

    `run` must compile in this process, with the options that it is given.
    """
    answers: list[tuple[Configuration, Sequence[Result] | Lost | InputError]] = []
    covered: list[Configuration] = []
    untried = []
    absent = set[tuple[str, bool]]()  # the sides of CUDA that the code is not on
    for build in builds:
        if (build.options.architecture, build.options.is_device) in absent or _is_covered(build, covered):
            continue
        if len(answers) == MAX_RUNS:
            untried.append(f"the build is one of the first {MAX_RUNS} that differ, and not {build.title}")
            break
        try:
            answers.append((build, attempt(partial(usable, build, run))))
        except NotBuilt:
            covered.pop()
            absent |= {(build.options.architecture, build.options.is_device)} if build.options.architecture else set()
        except InputError as error:
            is_lacking = "__CUDACC__" in allowed_flags.macros(build.options.flags) and not _can_compile_cuda(build)
            answers.append(
                (
                    build,
                    InputError(f"{error}; {toolkit.ADVICE}")
                    if is_lacking and toolkit.ADVICE not in str(error)
                    else error,
                )
            )
    if not answers:
        raise InputError(_ON_NEITHER_SIDE)
    named: dict[tuple[str, int], dict[int, Result]] = {}
    for number, (build, answer) in enumerate(answers):
        if not isinstance(answer, Lost | InputError) and (build.is_certain or named):
            for position, result in enumerate(answer):
                earlier = sum(other.name == result.name for other in answer[:position])
                named.setdefault((result.name, earlier), {})[number] = result
    if not named and isinstance(first := answers[0][1], Lost | InputError):
        raise first if isinstance(first, InputError) else Unsupported(first.reason)
    return [_merged(answers, results, untried) for results in named.values()]


def jobs_in_each(builds: Sequence[Configuration], make: Callable[[Options], Iterable[Job]]) -> list[Job]:
    """Like `in_each`, for jobs that compile in a worker. `make` gives the same jobs whatever the options."""
    made = cache(lambda options: list(make(options)))

    def run(number: int, solver: Solver) -> Result:
        return in_each(builds, lambda options: [made(options)[number].run(solver)])[0]

    return [replace(job, run=partial(run, number)) for number, job in enumerate(made(builds[0].options))]


def usable(build: Configuration, run: Callable[[Options], T]) -> T:
    """What `run` gives in one configuration. Raises `Unsupported` if that cannot be checked."""
    if build.refusal:
        raise Unsupported(f"{build.refusal}: see {build.entry}")
    driver.toolchain_of(build.options)
    return run(build.options)


def first_built(builds: Sequence[Configuration], run: Callable[[Options], T]) -> tuple[list[Configuration], T]:
    """What `run` gives in the first configuration that has the code; and that one, with those that follow it."""
    for number, build in enumerate(builds):
        with suppress(NotBuilt):
            found = usable(build, run)
            same_side = [other for other in builds[number:] if other.options.is_device or not build.options.is_device]
            return same_side, found
    raise InputError(_ON_NEITHER_SIDE)


def beyond_first(builds: Sequence[Configuration]) -> list[Narrowing]:
    """For an answer that cannot be merged, such as a table: what it rests on if only the first was compiled."""
    covered = [builds[0]]
    others = [build for build in builds[1:] if not _is_covered(build, covered)]
    texts = [*_limits(builds[0]), *[f"it is not built as {build.title}" for build in others[:MAX_RUNS]]]
    return [Narrowing(NarrowingKind.CONFIGURATION, text) for text in texts]


def narrow(result: Result, limits: Iterable[str]) -> None:
    """Makes a pass rest on these statements about its build."""
    narrowings = [Narrowing(NarrowingKind.CONFIGURATION, text) for text in limits]
    narrowed(_outcome(result), narrowings).record(result)


def _outcome(result: Result) -> Outcome:
    return Outcome(result.verdict, result.reason, narrowings=tuple(result.narrowings), outside=result.outside)


def described(build: Configuration) -> Build:
    try:
        found = driver.toolchain_of(build.options)
    except Unsupported:
        return Build(build.entry, build.variant)
    return Build(build.entry, build.variant, found.version, found.triple)


def _is_covered(build: Configuration, covered: list[Configuration]) -> bool:
    """Whether an earlier configuration has compiled the same program. Either way, it joins them."""
    compiled = [earlier for earlier in covered if earlier.entry == build.entry and earlier.options.units]
    if build.trigger and compiled and not any(_mentions(earlier, build.trigger) for earlier in compiled):
        return True
    same = next((earlier for earlier in covered if _is_same_program(earlier, build)), None)
    covered.append(replace(build, options=replace(build.options, units=same.options.units)) if same else build)
    return same is not None


def _is_same_program(earlier: Configuration, build: Configuration) -> bool:
    if earlier.refusal or build.refusal or _beyond_preprocessor(earlier) != _beyond_preprocessor(build):
        return False
    if (earlier.fallback and not build.fallback) or set(build.stray_macros) - set(earlier.stray_macros):
        return False
    if earlier.options.architecture != build.options.architecture:
        return False
    if set(build.narrowings) - set(earlier.narrowings):
        return False
    units = [unit for unit in dict.fromkeys(earlier.options.units) if unit.compiles]
    if earlier.options.is_device != build.options.is_device:  # the host has the stricter rules, but for floats
        is_twin = build.options == earlier.options.with_flags(driver.ON_DEVICE)
        return is_twin and bool(units) and not any(u.has_floats or u.mentions(_OF_ARCHITECTURE) for u in units)
    computes_alike = float_rules.deciding_macros(earlier.options) == float_rules.deciding_macros(build.options)
    if not computes_alike and any(unit.has_floats for unit in units):
        return False
    return bool(units) and all(_has_same_tokens(unit, earlier.options, build.options) for unit in units)


def _has_same_tokens(unit: driver.Unit, before: Options, after: Options) -> bool:
    ours = [flag for flag in unit.flags if flag.startswith("-DLANEPROOF") and flag not in before.flags]
    texts = [unit.text]
    if allowed_flags.search_path(before.flags) != allowed_flags.search_path(after.flags) and Path(unit.file).is_file():
        texts.append(read_text(unit.file))  # a harness has the headers that were found pasted in
    first, second = (
        [_token_digest(text, unit.file, options.with_flags(*ours)) for text in texts] for options in (before, after)
    )
    return None not in first and first == second


@cache
def _token_digest(text: str, file: str, options: Options) -> bytes | None:
    from hashlib import sha256  # slow to import, and most files have one configuration

    tokens = driver.preprocess(text, file, options)
    return None if tokens is None else sha256(tokens.encode(errors="surrogateescape")).digest()


def _mentions(build: Configuration, pattern: str) -> bool:
    return any(unit.mentions(pattern) for unit in build.options.units)


def _beyond_preprocessor(build: Configuration) -> list[str]:
    folders = allowed_flags.values_of(build.options.flags, ["-I"])
    return [flag for flag in build.options.flags if not flag.startswith(("-D", "-U", "-I")) and flag not in folders]


def _limits(build: Configuration) -> list[str]:
    units = [unit for unit in build.options.units if unit.compiles]
    used = (compiler_macros.used_by(unit, pattern) for unit in units for pattern in build.stray_macros)
    limits = [f"the build has {name} as clang has it here" for name in used if name]
    limits += [f"{header} says what its namesake beside the file does" for unit in units for header in shadowed(unit)]
    return list(dict.fromkeys([*build.narrowings, *limits]))


def _merged(
    answers: Sequence[tuple[Configuration, Sequence[Result] | Lost | InputError]],
    results: dict[int, Result],
    untried: list[str],
) -> Result:
    first = next(iter(results.values()))
    cases: list[tuple[Configuration, Result]] = []
    limits, outside = list(untried), None
    for number, (build, answer) in enumerate(answers):
        if isinstance(answer, Lost | InputError):
            reason = answer.reason if isinstance(answer, Lost) else str(answer)
            result = Result(first.name, Verdict.UNKNOWN, first.expected, reason=reason, group=first.group)
            result.location = first.location
        elif number in results:
            result = results[number]
        else:
            continue
        is_excused = result.verdict is Verdict.UNKNOWN or (result.verdict is Verdict.REFUTED and not build.is_certain)
        if build.fallback and is_excused and cases:
            limits.append(build.fallback)
            outside = outside or result.counterexample
        else:
            cases.append((build, result))
            limits += _limits(build)
    outcome = combine(_outcome(result) for _, result in cases)
    build, worst = next(case for case in cases if case[1].verdict is outcome.verdict)
    narrowings = [Narrowing(NarrowingKind.CONFIGURATION, text) for text in limits]
    narrowed(outcome, narrowings, outside).record(worst)
    worst.builds = [described(each) for each, _ in cases] if outcome.verdict.passed else [described(build)]
    return worst
