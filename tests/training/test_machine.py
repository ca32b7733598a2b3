import subprocess
import sys

import pytest

import lightcf
from lightcf.util import machine


@pytest.fixture
def container(tmp_path, monkeypatch):
    def limit(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    return limit


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, sys.maxsize),
        ("0::/pod/app", {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "400000 100000"}, 1),
        ("3:cpu,cpuacct:/x", {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, sys.maxsize),
    ],
)
def test_a_containers_cpu_quota_limits_the_cores(container, membership, files, cores):
    container(membership, files)
    assert machine.core_limit.__wrapped__() == cores


def test_a_containers_memory_limit_refuses_a_job_and_auto_works_around_it(container, planted):
    container("0::/", {"memory.max": "1000"})
    with pytest.raises(lightcf.LightcfError, match=r"lightgcn needs about .* GB .* Lower dim"):
        lightcf.fit(planted[0])
    assert "GB is free" in lightcf.fit(planted[0], "auto").about["skipped"]["lightgcn"]


def test_a_study_that_cannot_fit_is_refused(container, planted):
    container("0::/", {"memory.max": "1000"})
    with pytest.raises(lightcf.LightcfError, match=r"lightgcn needs about .* GB"):
        lightcf.compare(planted[0], ["lightgcn"], seeds=1, epochs=1, baselines=False, out="study")


def test_more_pairs_than_the_graph_can_number_are_refused(planted, monkeypatch):
    monkeypatch.setattr("lightcf.models.base.MOST_PAIRS", len(planted[0]) - 1)
    with pytest.raises(lightcf.LightcfError, match="at most"):
        lightcf.fit(planted[0])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_job_too_large_for_a_real_cap_is_refused():
    script = """
import resource, psutil, numpy, lightcf, lightcf.fitting
data = lightcf.read({"user": numpy.arange(50_000), "item": numpy.arange(50_000) % 9})
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**9, -1))
lightcf.fit(data, dim=1024)
"""
    assert (
        "needs about 2.05 GB" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
