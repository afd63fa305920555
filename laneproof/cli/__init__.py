"""The command line: one module per command, each with `configure(parser)` and `run(args) -> exit status`."""

import sys

if sys.platform == "win32":
    print("laneproof: it needs Linux or macOS; on Windows, run it under WSL", file=sys.stderr)
    sys.exit(2)
