"""`laneproof --version`: the release, and the outside tools that a run would use."""

import re
from importlib.metadata import version

from laneproof.cxx.clang import toolkit
from laneproof.support.tools import find_tool, run_tool

_SECONDS = 10


def describe() -> str:
    clang, llc = find_tool("clang") or find_tool("clang++"), find_tool("llc")
    return "\n".join(
        [
            f"laneproof {version('laneproof')}",
            f"clang         {_with_version(clang) if clang else 'not found; check, equiv and table need it for C++'}",
            f"llc           {_with_version(llc) if llc else 'not found; audit needs it, or --llc PATH'}",
            f"CUDA headers  {toolkit.root() or 'not found; check needs them for kernels (the extra `cuda`)'}",
        ]
    )


def _with_version(program: str) -> str:
    number = re.search(r"version (\d[\w.]*)", run_tool([program, "--version"], timeout=_SECONDS).stdout)
    return f"{program} ({number[1] if number else 'which gives no version'})"
