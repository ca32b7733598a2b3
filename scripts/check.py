"""Set up an environment if needed, then lint, type-check, build the docs and test. Any arguments go to pytest."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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


def run_aside(command: list[str | Path]) -> subprocess.CompletedProcess[bytes]:
    """Run a program, and hold its output back so that it does not mix with another's."""
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def main() -> None:
    if sys.version_info[:2] < tuple(map(int, USUAL.split("."))):
        sys.exit(f"lightcf needs Python {USUAL} or later, and this is {VERSION}.")
    # Without bytecode, each process that a test starts would compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # It is missing if the environment's creation was cut short, or if another Python made it.
    if not PYTHON.exists() or not any(PYTHON.parent.glob(f"pip{VERSION}*")):
        run(Path(sys.executable), "-m", "venv", "--clear", str(VENV))
    # Few of the libraries' modules are ever imported, and those are compiled then.
    run(PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check", "-e", ".[dev]")
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    slow = [PYTHON, "-m", "mypy"], [PYTHON.with_name("lint-imports")], [PYTHON, "-m", "mkdocs", "build", "--strict"]
    with ThreadPoolExecutor(1) as pool:  # beside the tests, since each alone would leave a core idle
        checks = pool.map(run_aside, slow)
        run(PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:])
        for done in checks:
            print("+", *done.args, flush=True)
            sys.stdout.buffer.write(done.stdout)
            if done.returncode:
                sys.exit(done.returncode)


if __name__ == "__main__":
    main()
