"""Time every model, sampler and feature through each of its interfaces, beside a peer or a baseline."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import run_lightcf
from harness import run_command

# Asked of another process, because children would inherit the peak memory of importing PyTorch here.
TRAINED = run_command(sys.executable, "-c", "from lightcf.models import TRAINED; print(*(m.name for m in TRAINED))")
FITS = [f"{name} --epochs 1" for name in TRAINED.result.split()] + ["popularity", "auto --budget 30"]
FITS += [f"{name} --preset paper" for name in ("itemknn", "gfcf", "bspm", "chebycf")]
SERVED = {"lightgcn": [], "gfcf": ["--preset=paper"], "itemknn": ["--preset=paper"]}


def parts(folders: list[Path], models: list[Path], rounds: int) -> dict[str, list[list[str | Path]]]:
    """Each part's scripts, with their arguments."""
    turns, vectors = f"--rounds={rounds}", [model for model in models if model.stem.endswith("lightgcn")]
    return {
        "reading": [["reading.py", turns]],
        "steps": [["steps.py", *folders, turns]],
        "samplers": [["masks.py", *folders]],
        "closed-forms": [["closed_forms.py", *folders]],
        "fit": [["commands.py", *folders, "--rounds=0", *(f"--fit=--model {flags}" for flags in FITS)]],
        "lists": [["ranking.py", *vectors, turns], ["features.py", *models]],
        "rules": [["rules.py", *models, turns]],
        "updates": [["freshness.py", *folders]],
        "studies": [["studies.py", folder, "--models=lightgcn", "--epochs=5", "--seeds=2"] for folder in folders],
        "demo": [["commands.py", "--demo"]],
    }


def main() -> None:
    known = list(parts([], [], 1))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="benchmark folders: a small one and a large one")
    parser.add_argument("--parts", nargs="+", choices=known, default=known)
    parser.add_argument("--rounds", type=int, default=3, help="turns of each contender; the median counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders, models = [folder.resolve() for folder in arguments.folders], []
        for folder in folders if {"lists", "rules"} & {*arguments.parts} else []:
            for name, flags in SERVED.items():
                models.append(Path(scratch, f"{folder.name}-{name}.safetensors"))
                run_lightcf("fit", folder, "--model", name, "--out", models[-1], *flags)
        for part in arguments.parts:
            for script, *flags in parts(folders, models, arguments.rounds)[part]:
                subprocess.run([sys.executable, Path(__file__).with_name(script), *flags], check=True)


if __name__ == "__main__":
    main()
