"""What `python -m proofs.NAME` costs: `python -m benchmarks.proofs_cost NAME...`."""

import json
import sys
from collections import Counter

from benchmarks.measure import measure

if __name__ == "__main__":
    statuses = []
    for name in sys.argv[1:] or sys.exit(__doc__):
        usage = measure([sys.executable, "-m", f"proofs.{name}", "--format", "json", "--jobs", "1"])
        verdicts = Counter(result["verdict"] for result in json.loads(usage.stdout)["results"])
        tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
        print(f"{name}: {usage.cpu:.1f} CPU s, {usage.megabytes:.0f} MB, exit status {usage.status}; {tally}")
        statuses.append(usage.status)
    sys.exit(max(statuses))
