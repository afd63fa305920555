"""`python -m laneproof`."""

import sys
from pathlib import Path

# `python -m` puts the working folder first on the path, and with a patch under review that folder is not ours.
_reviews_a_patch = any(argument.startswith(("--since", "--staged")) for argument in sys.argv)
if _reviews_a_patch and not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parents[1]:
    del sys.path[0]

from laneproof.cli.main import main  # noqa: E402

sys.exit(main())
