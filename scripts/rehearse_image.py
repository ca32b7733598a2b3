"""Carry out the Dockerfile's steps without Docker, and time the first answer from each model.

    sudo python3.15 scripts/rehearse_image.py MODEL...

The image's folders go under a scratch folder, and the Python that runs this stands in for the base image. The server
runs as the image's user, on loopback, in a mount namespace where only its volume and its temporary folder can be
written. It needs Linux and root, and takes a few minutes. The exit status is 1 if a check fails.
"""

import argparse
import json
import os
import re
import secrets
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import urlencode

ROOT = Path(__file__).resolve().parent.parent
IMAGE_FOLDERS = re.compile(r"(?<![\w/])/(?=(opt/(lightcf|source)|state|models)\b)")
MOST_MEGABYTES, MOST_SECONDS, STARTS = 700, 3, 5
# Arguments: the writable folders, then `--` and a command.
READ_ONLY = """
while [ "$1" != -- ]; do mount --bind "$1" "$1"; shift; done; shift
for place in / "$(findmnt -no TARGET -T "$SCRATCH")" "$(findmnt -no TARGET -T /tmp)"; do
    mount -o remount,bind,ro "$place"
done
exec "$@"
"""


@dataclass
class Image:
    """What the Dockerfile's steps leave: files under `root`, and the settings of a container."""

    root: Path
    environment: dict[str, str]
    settings: dict[str, str] = field(default_factory=dict)

    def build(self) -> None:
        for line in (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
            word, _, text = IMAGE_FOLDERS.sub(f"{self.root}/", line).partition(" ")
            match word:
                case "" | "#":
                    continue
                case "FROM" if not text.startswith("python:{}.{}-".format(*sys.version_info)):
                    sys.exit(f"Run this with the Python of {text}.")
                case "ENV":
                    pairs = (pair.split("=", 1) for pair in shlex.split(text))
                    self.environment |= {name: Template(value).substitute(self.environment) for name, value in pairs}
                case "COPY" if text.startswith(". "):
                    copy_context(Path(text[2:]))
                case "RUN":  # pip's settings say where its index is
                    outside = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
                    options: dict[str, Any] = {"cwd": self.root, "env": outside | self.environment}
                    subprocess.run(text, shell=True, check=True, stdout=sys.stderr, umask=0o022, **options)
                case "FROM" | "VOLUME" | "USER" | "EXPOSE" | "HEALTHCHECK" | "ENTRYPOINT" | "CMD":
                    self.settings[word] = text
                case _:
                    sys.exit(f"This script cannot rehearse the step {line!r}.")

    def start(self, command: list[str], **environment: str) -> subprocess.Popen[bytes]:
        """Start a command as `docker run --read-only --tmpfs /tmp` would."""
        (user, group), temporary = self.settings["USER"].split(":"), str(self.root / "tmp")
        jail = ["unshare", "--mount", "sh", "-ec", READ_ONLY, "sh", self.settings["VOLUME"], temporary, "--"]
        jail += ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups", "--no-new-privs"]
        environment |= self.environment | {"HOME": "/", "TMPDIR": temporary, "SCRATCH": str(self.root)}
        return subprocess.Popen([*jail, *command], cwd="/", env=environment)


def copy_context(target: Path) -> None:
    """Copy what .dockerignore lets through. It must ignore everything, and then name the exceptions."""
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, target / name)


class Container:
    """The image's server. `seconds` is the time from its start to its first list, and `cpu` that process's share."""

    def __init__(self, image: Image, *options: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port, self.token = str(free.getsockname()[1]), secrets.token_hex(16)
        command = [*json.loads(image.settings["ENTRYPOINT"]), *json.loads(image.settings["CMD"]), *options]
        self.image, self.began = image, time.perf_counter()
        self.process = image.start([*command, "--host", "127.0.0.1", "--port", self.port], LIGHTCF_TOKEN=self.token)

    def wait(self) -> None:
        while self.process.poll() is None:
            try:
                self.ask("/recommend", user="a visitor")
            except urllib.error.URLError as error:
                if not isinstance(error.reason, ConnectionRefusedError):
                    raise
                time.sleep(0.02)
            else:
                self.seconds = time.perf_counter() - self.began
                ticks = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
                self.cpu = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
                return
        sys.exit("The server stopped before it answered.")

    def ask(self, path: str, body: Any = None, **query: Any) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        address = f"http://127.0.0.1:{self.port}{path}?{urlencode(query, doseq=True)}"
        request = urllib.request.Request(address, body and json.dumps(body).encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as answer:
            return json.load(answer)

    def answers_everything(self) -> bool:
        """Ask each kind of question, post an event, and run the image's health check."""
        users = [row["user"] for row in self.ask("/users", k=8)]
        items = [row["item"] for row in self.ask("/recommend", user=users[0])]
        answers = [
            self.ask("/recommend", user=users),
            self.ask("/recommend", history=items, diversity=0.5),
            self.ask("/recommend", user=users[0], only=items, repeats=True),
            self.ask("/similar", item=items[0]),
            self.ask("/explain", user=users[0], item=items[0]),
            self.ask("/basket", item=items[:2]),
            self.ask("/audience", item=items[0]),
            self.ask("/events", {"user": users[0], "item": items[0]}),
            items[0] not in [row["item"] for row in self.ask("/recommend", user=users[0])],
        ]
        check = self.image.settings["HEALTHCHECK"].removeprefix("CMD ")
        command = json.loads(check.replace(self.image.settings["EXPOSE"], self.port))
        return all(answers) and self.image.start(command).wait() == 0


@contextmanager
def running(image: Image, *options: str) -> Iterator[Container]:
    """A container with an empty volume, as on a first deployment."""
    for path in Path(image.settings["VOLUME"]).iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    container = Container(image, *options)
    try:
        container.wait()
        yield container
    finally:
        container.process.terminate()
        container.process.wait()


def checks(image: Image, models: list[Path]) -> Iterator[tuple[bool, str]]:
    """Yield whether each check passed, and what it found."""
    size = sum(path.lstat().st_blocks for path in (image.root / "opt").rglob("*")) * 512 / 1e6
    yield size < MOST_MEGABYTES, f"The install takes {size:.0f} MB on disk. The limit is {MOST_MEGABYTES}."
    yield image.start(["test", "!", "-w", str(image.root / "models")]).wait() == 0, "The file system is read-only."
    (live,) = map(Path, json.loads(image.settings["CMD"]))
    unavailable = live.with_name("unavailable.txt")
    unavailable.touch()
    for model in models:
        shutil.copyfile(model, live)
        seconds, cpu = [], []
        for _ in range(STARTS):
            with running(image) as container:
                seconds.append(container.seconds)
                cpu.append(container.cpu)
        yield (
            statistics.median(seconds) < MOST_SECONDS,
            f"{model.name}: a first answer after {statistics.median(seconds):.2f} s ({min(seconds):.2f} to "
            f"{max(seconds):.2f}), with {statistics.median(cpu):.2f} s of CPU time. The limit is {MOST_SECONDS} s.",
        )
        for workers in "12":
            with running(image, "--workers", workers, "--unavailable", str(unavailable)) as container:
                works = container.answers_everything()
            compiled = [path.name for path in Path(image.settings["VOLUME"]).rglob("*.kernel")]
            label = f"{model.name}, --workers {workers}"
            yield works, f"{label}: every kind of question, from {container.seconds:.2f} s on."
            yield not compiled, f"{label}: kernels compiled after the build: {', '.join(compiled) or 'none'}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, help="model files to serve")
    models = parser.parse_args().models
    if sys.platform != "linux" or os.geteuid():
        parser.error("it needs Linux and root, to change the user and to mount read-only")
    if missing := [model for model in models if not model.is_file()]:
        parser.error(f"there is no model at {missing[0]}")
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="lightcf-image-") as folder:
        root = Path(folder)
        root.chmod(0o755)
        # Open to all, so that only the read-only mount keeps the server from writing there.
        for name in ("bin", "tmp", "models"):
            (root / name).mkdir()
            (root / name).chmod(0o1777)
        (root / "bin/python").symlink_to(Path(sys.executable).resolve())
        image = Image(root, {"PATH": f"{root}/bin:/usr/sbin:/usr/bin:/sbin:/bin"})
        image.build()
        results = list(checks(image, models))
    for passed, finding in results:
        print("ok    " if passed else "FAILED", finding)
    sys.exit(not all(passed for passed, _ in results))


if __name__ == "__main__":
    main()
