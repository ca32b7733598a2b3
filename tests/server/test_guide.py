"""The commands of docs/serving.md, as they are written but for the port."""

import json
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "serving.md"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from lightcf.cli import main; main()"


def test_the_guide(cli, planted, monkeypatch):
    monkeypatch.delenv("LIGHTCF_TOKEN", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, part in zip(("orders.csv", "new-orders.csv"), planted, strict=True):
        rows = (f"c{user},p{item}\n" for user, item in zip(*part.matrix.nonzero(), strict=True))
        Path(name).write_text("customer,sku\n" + "".join(rows))
    Path("products.csv").write_text("sku,title\n" + "".join(f"p{n},Product {n}\n" for n in range(60)))
    lines = "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)).splitlines()
    answers, url = [], None

    with ExitStack() as stack:
        for line in lines:
            program, *arguments = shlex.split(line)
            if arguments[0] == "serve":
                command = [sys.executable, "-c", WITHOUT_TORCH, *arguments, "--port", "0"]
                server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
                stack.callback(server.kill)
                url = re.search(r"http://\S+", server.stderr.readline())[0]
            elif program == "lightcf":
                outcome = cli(*arguments)
                assert outcome.status == 0, (line, outcome.stderr)
            elif program == "curl":
                request = [*shlex.split(line.replace("http://127.0.0.1:8000", url)), "--fail", "--silent"]
                answers.append(json.loads(subprocess.check_output(request, timeout=30)))
            else:
                subprocess.run([program, *arguments], check=True)

        deadline = time.monotonic() + 30
        while not json.loads(subprocess.check_output(request, timeout=30))["reloads"]:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=30)[1]

    for_user, receipt, for_history, health = answers
    assert receipt["accepted"] == 1
    assert len(for_user) == 5 and len(for_history) == 10 and health["users"] == 120
    assert all(row["title"] and not row["fallback"] for row in for_user + for_history)
