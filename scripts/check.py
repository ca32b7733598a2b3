"""Set up .venv if needed, then lint, type-check and test. Any arguments go to pytest."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(python: Path, *arguments: str) -> None:
    """Run a module, and stop at the first one that fails."""
    print("+", *arguments, flush=True)
    if status := subprocess.run([python, "-m", *arguments], cwd=ROOT).returncode:
        sys.exit(status)


def main() -> None:
    # A creation that was cut short leaves the interpreter without pip.
    if not PYTHON.exists() or not any(PYTHON.parent.glob("pip*")):
        run(Path(sys.executable), "venv", str(VENV))
    run(PYTHON, "pip", "install", "--quiet", "--disable-pip-version-check", "-c", "constraints.txt", "-e", ".[dev]")
    run(PYTHON, "ruff", "check")
    run(PYTHON, "ruff", "format", "--check")
    run(PYTHON, "mypy")
    run(PYTHON, "pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:])


if __name__ == "__main__":
    main()
