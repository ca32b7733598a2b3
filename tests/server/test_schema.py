"""Requests generated from the OpenAPI description."""

import subprocess
import sys


def test_schemathesis_finds_no_server_error_and_no_undescribed_answer(start, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "5", "--seed", "0"]
    options += ["--header", "Authorization: Bearer sesame", f"{start(token='sesame').base_url}/openapi.json"]
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run", *options]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
