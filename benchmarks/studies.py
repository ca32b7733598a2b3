"""A study's time against its runs alone.

python benchmarks/studies.py DATA [any options of `lightcf compare` but --out and --ray]
"""

import json
import sys
from pathlib import Path

from harness import duration, print_machine, print_table, run_command


def main(arguments: list[str]) -> None:
    arguments = [str(Path(each).resolve()) if Path(each).exists() else each for each in arguments]
    study = run_command(sys.executable, "-m", "lightcf", "compare", *arguments, "--out", "study", "--json")
    runs = json.loads(study.result)["runs"]
    alone, training = (sum(run[name] for run in runs) for name in ("seconds", "train_seconds"))
    times = {
        "The runs, without their scoring": training,
        "The runs": alone,
        "The command: also imports, reading, estimate, storage, statistics and report": study.seconds,
    }
    print_machine("torch", "matplotlib")
    rows = ([name, duration(seconds), f"{seconds / alone:.3f}×"] for name, seconds in times.items())
    print_table(f"A study of {len(runs)} runs", ["Work", "Time", "Against the runs"], rows)


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
