"""Picks the command, and turns every way of stopping into one line and an exit status."""

import argparse
import contextlib
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from laneproof.support import cleanup
from laneproof.support.errors import InputError, Unsupported

COMMANDS = {
    "prove": "prove the claims in a Python file, or a built-in set of them",
    "table": "list every legal configuration, and prove that none is missing",
    "check": "check C++ as it is written, or what a patch changes",
    "equiv": "settle whether two C++ expressions are equal",
    "audit": "prove that a real compiler's output means what its input meant",
    "review": "judge a lit test's CHECK lines, and name the faults that it would miss",
    "tests": "plant faults in a Python model, and give test inputs that catch them",
    "replay": "run saved counterexamples again, without the solver",
}
_EXAMPLES = {
    "prove": "packing -k lane-index",
    "table": "spcompress --where 'repeat == 64' --format csv",
    "check": "Lower.cpp --function lowMask --assume 'Bits < 32'",
    "equiv": "'(n + 7) / 8' 'divideCeil(n, 8)' --var n:u32",
    "audit": "test.ll --llc build/bin/llc",
    "review": "test.ll --suggest more.ll",
    "tests": "model.py --format pytest > test_model.py",
    "replay": "saved/",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """With no `argv` it is the whole process: it takes over the signals, and does not return."""
    if argv is not None:
        return _run(list(argv))
    cleanup.exit_on_signals()
    status = _run(sys.argv[1:])
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # freeing every object would add a twentieth to a typical check


def _run(arguments: list[str]) -> int:
    if sys.flags.optimize:  # replay needs the asserts that -O strips
        os.environ.pop("PYTHONOPTIMIZE", None)
        os.execv(sys.executable, [sys.executable, "-P", "-m", "laneproof", *arguments])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # terms are many and long-lived, so frequent collections find little
    sys.setrecursionlimit(20_000)
    sys.set_int_max_str_digits(0)
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        return _stop(str(error), 2)
    except (Unsupported, MemoryError) as error:
        return _stop(f"unknown: {error if isinstance(error, Unsupported) else 'ran out of memory'}", 3)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return _stop(f"cannot write {error.filename or 'the output'}: {error.strerror}", 2)
        if os.environ.get("LANEPROOF_DEBUG"):
            raise
        return _stop(f"internal error: {error!r} (LANEPROOF_DEBUG=1 shows where)", 2)


def _dispatch(argv: list[str]) -> int:
    if argv and argv[0] in COMMANDS:
        command = import_module(f"laneproof.cli.{argv[0]}")  # only the command that runs pays for its imports
        parser = _Parser(
            prog=f"laneproof {argv[0]}",
            description=COMMANDS[argv[0]],
            epilog=f"example:\n  laneproof {argv[0]} {_EXAMPLES[argv[0]]}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.configure(parser)
        args = parser.parse_intermixed_args(argv[1:])
        import_module("laneproof.cli.options").add_project_settings(args)
        with cleanup.scratch():
            return int(command.run(args))
    if argv == ["--version"]:
        print(import_module("laneproof.cli.version").describe())
        return 0
    parser = _Parser(
        prog="laneproof",
        description="Symbolic checks for GPU compiler back ends.",
        epilog="`laneproof COMMAND --help` gives a command's options and an example.",
    )
    parser.add_argument("--version", action="store_true", help="print the version, and the tools that were found")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(argv)
    parser.error("the command comes first")


def _stop(message: str, status: int) -> int:
    print("laneproof:", " ".join(message.splitlines()), file=sys.stderr)
    return status
