import sys

from laneproof.cli.main import main

sys.exit(main())
