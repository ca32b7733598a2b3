"""A process that dies, or a disk that fills, while a file is being written."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import lightcf
from lightcf.util.files import replacing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# A limit on file size makes the kernel stop a write half way: with an error, as a full disk does, or by a signal.
SCRIPT = """
import os, resource, signal, sys
import lightcf
from lightcf.training import checkpoint

job, ending = sys.argv[1:]
old = lightcf.load("model.safetensors")
lightcf.update(old, remove_users="1", epochs=1)  # compiles, while files can still be written


def limit():
    handler = (lambda *_: os.kill(os.getpid(), signal.SIGKILL)) if ending == "killed" else signal.SIG_IGN
    signal.signal(signal.SIGXFSZ, handler)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


if job == "checkpoint":
    checkpoint.SECONDS_BETWEEN_SAVES, save = 0, checkpoint.Checkpoint.save
    checkpoint.Checkpoint.save = lambda *arguments: (save(*arguments), limit())[0]
    lightcf.fit(old.data, dim=8, epochs=2, seed=1, out="model.safetensors")
limit()
old.save("model.safetensors") if job == "save" else lightcf.update(old, remove_users="1", out="model.safetensors")
"""


@pytest.mark.parametrize("ending", ["killed", "full"])
@pytest.mark.parametrize("job", ["save", "update", "checkpoint"])
def test_the_previous_file_survives(job, ending, planted):
    lightcf.fit(planted[0], dim=8, epochs=1, out="model.safetensors")
    before = Path("model.safetensors").read_bytes()
    result = subprocess.run([sys.executable, "-c", SCRIPT, job, ending], capture_output=True, text=True)
    if ending == "killed":
        assert result.returncode == -signal.SIGKILL
    else:
        assert "Nothing was replaced" in result.stderr.splitlines()[-1]
        assert not list(Path().glob(".*"))
    assert Path("model.safetensors").read_bytes() == before
    if job == "checkpoint":
        resumed, whole = (lightcf.fit(planted[0], dim=8, epochs=2, seed=1, resume=resume) for resume in (True, False))
        assert resumed.vectors().equals(whole.vectors())
    lightcf.load("model.safetensors").save("copy.safetensors")
    assert not [*Path().glob(".*.tmp"), *Path().glob(".tmp*")]


def test_a_save_clears_dead_drafts_and_no_live_one():
    idle, recent = Path(".lightcf-0000aaaa.tmp"), Path(".lightcf-0000bbbb.tmp")  # as version 0.2 wrote them
    idle.touch()
    recent.touch()
    with replacing(Path("slow")) as live:
        live.write_text("whole")
        for path in set(Path().iterdir()) - {recent}:
            os.utime(path, (0, 0))
        with replacing(Path("quick")):
            pass
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"slow": "whole", "quick": "", recent.name: ""}
