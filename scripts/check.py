"""Set up an environment if needed, then lint, type-check, build the docs and test. Any arguments go to pytest."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = "{}.{}".format(*sys.version_info)
USUAL = (ROOT / ".python-version").read_text().strip()
VENV = ROOT / (".venv" if VERSION == USUAL else f".venv-{VERSION}")
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(program: Path, *arguments: str) -> None:
    """Run a program, and stop at the first one that fails."""
    print("+", program.name, *arguments, flush=True)
    if status := subprocess.run([program, *arguments], cwd=ROOT).returncode:
        sys.exit(status)


def main() -> None:
    if sys.version_info[:2] < tuple(map(int, USUAL.split("."))):
        sys.exit(f"lightcf needs Python {USUAL} or later, and this is {VERSION}.")
    # It is missing if the environment's creation was cut short, or if another Python made it.
    if not PYTHON.exists() or not any(PYTHON.parent.glob(f"pip{VERSION}*")):
        run(Path(sys.executable), "-m", "venv", "--clear", str(VENV))
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", ".[dev]")
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    run(PYTHON, "-m", "mypy")
    run(PYTHON.with_name("lint-imports"))
    run(PYTHON, "-m", "mkdocs", "build", "--strict")
    run(PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:])


if __name__ == "__main__":
    main()
