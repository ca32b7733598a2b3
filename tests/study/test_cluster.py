"""Studies on a real Ray, which these tests start on loopback."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

import pytest

import lightcf

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed: it has no build for Python 3.15")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # Without this file Ray asks cloud metadata services where it is, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_worker_niceness", "0")  # or any busy process would starve the workers
        import ray

        assert ray.util.get_node_ip_address() == "127.0.0.1"
        resources = {"num_cpus": 2, "num_gpus": 0, "resources": {"TPU": 0}, "object_store_memory": 100_000_000}
        try:
            yield ray.init("local", include_dashboard=False, **resources).address_info["gcs_address"]
        finally:
            ray.shutdown()


def test_a_cluster_gives_the_same_table(address, study, untimed):
    options = {"models": ["lightgcn", "lightgcl"], "seeds": 2, "trials": 2, "baselines": True}
    assert untimed(study(**options, ray=address)) == untimed(study(**options, out="local"))
    assert Path("out/tables.md").read_bytes() == Path("local/tables.md").read_bytes()


def test_a_run_whose_worker_is_killed_is_repeated(address, study, untimed, tmp_path):
    marker, driver, steps = tmp_path / "killed", os.getpid(), []

    class Doomed(lightcf.LightGCN):
        name: ClassVar[str] = "doomed"

        def loss_terms(self, net, batch):
            steps.append(1)
            if len(steps) == 15 and os.getpid() != driver and not marker.exists():  # later than the time estimate goes
                marker.touch()
                os.kill(os.getpid(), 9)
            return super().loss_terms(net, batch)

    survived = study([Doomed], epochs=8, ray=address)
    assert marker.exists()
    assert untimed(survived) == untimed(study([Doomed], epochs=8, out="local"))


def test_the_command_joins_by_address(address, shop):
    flags = f"compare train.csv --models mf --seeds 1 --epochs 1 --set dim=8 --out out --json --ray {address}"
    done = subprocess.run([sys.executable, "-m", "lightcf", *flags.split()], capture_output=True, check=True)
    assert [(run["model"], run["threads"]) for run in json.loads(done.stdout)["runs"]] == [("mf", 1), ("popularity", 1)]


@pytest.mark.parametrize("needs", [{"threads": 3}, {"device": "cuda"}])
def test_a_run_that_fits_no_node_is_refused(address, study, needs):
    with pytest.raises(lightcf.LightcfError, match="No Ray node"):
        study(ray=address, **needs)


def test_a_cluster_of_another_version_gets_one_message(address, shop):
    program = "import ray, lightcf.cli; ray.__version__ = '2.0.0'; lightcf.cli.main()"
    flags = f"compare train.csv --models mf --out out --ray {address}"
    done = subprocess.run([sys.executable, "-c", program, *flags.split()], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "Ray: 2.0.0" in done.stderr and "same versions" in done.stderr


def test_a_node_with_another_lightcf_is_refused(address, study, monkeypatch):
    monkeypatch.setattr("lightcf.study.workers.version", lambda name: "9.9")
    with pytest.raises(lightcf.LightcfError, match=rf"lightcf 9\.9, and a Ray node has {lightcf.__version__}"):
        study(ray=address)
