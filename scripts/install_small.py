"""Install what loads and serves a model, and nothing for training, into the environment of the Python that runs this.

The list is pyproject.toml's own: the dependencies and the `serve` extra, less `tool.lightcf.not-for-serving`.
"""

import re
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def requirements() -> dict[str, str]:
    """The requirements of the small install, by name."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project, left_out = settings["project"], settings["tool"]["lightcf"]["not-for-serving"]
    listed = project["dependencies"] + project["optional-dependencies"]["serve"]
    return {name: each for each in listed if (name := re.split(r"[^\w-]", each)[0]) not in left_out}


def python(*arguments: str) -> None:
    """Run a module of this environment, and stop if it fails."""
    if status := subprocess.run([sys.executable, "-I", "-m", *arguments]).returncode:
        sys.exit(status)


def main() -> None:
    if len(sys.argv) > 1:
        sys.exit(__doc__)
    if sys.prefix == sys.base_prefix:
        sys.exit("Run this with the Python of a virtual environment. `python -m venv FOLDER` makes one.")
    python("pip", "install", "--no-compile", *requirements().values())
    python("pip", "install", "--no-compile", "--no-deps", str(ROOT))
    # A read-only install cannot keep bytecode later. That of the libraries' own tests would only take up room.
    python("compileall", "-q", "-x", r"site-packages.*[/\\]tests[/\\]", sysconfig.get_path("purelib"))
    python("lightcf", "compile")


if __name__ == "__main__":
    main()
