"""Who is answered, and when the server refuses to start."""

import asyncio
import sys

import httpx
import pytest

import lightcf
from lightcf.server import create_app, listener, service


def test_without_a_token_only_loopback_names_are_answered(client):
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:8000", "[::1]", "[::1]:8000"):
        assert client.get("/health", headers={"Host": host}).status_code == 200
    for host in ("shop.example", "localhost.shop.example", "127.0.0.1.shop.example:80", "192.0.2.1", ""):
        assert client.get("/health", headers={"Host": host}).status_code == 403
    headers = client.get("/recommend?user=7", headers={"Origin": "http://shop.example"}).headers
    assert "access-control-allow-origin" not in headers
    assert "default-src 'none'" in headers["content-security-policy"]


def test_the_application_refuses_an_open_interface(model_file):
    transport = httpx.ASGITransport(create_app(model_file))  # calls the application, with no socket
    request = httpx.Request("GET", "http://192.0.2.1:8000/health", headers={"Host": "localhost"})
    assert asyncio.run(transport.handle_async_request(request)).status_code == 403


def test_a_token_guards_every_endpoint(start):
    client = start(token="sesame")
    schema = client.get("/openapi.json").json()
    assert schema["security"] and "/recommend" in schema["paths"]
    for path, methods in schema["paths"].items():
        expected = 200 if path in ("/livez", "/readyz") else 401
        assert {client.request(method, path).status_code for method in methods} == {expected}
    for wrong in (b"Bearer sesam", b"Bearer sesame2", b"Bearer", b"Basic sesame", b"Bearer \xe9"):
        assert client.get("/health", headers={"Authorization": wrong}).status_code == 401
    assert client.get("/health", headers={"Authorization": "Bearer sesame", "Host": "shop.example"}).is_success


def test_an_open_address_needs_a_token(cli, model_file, monkeypatch):
    def listen(host, port):
        raise lightcf.LightcfError("would listen")

    monkeypatch.setattr(service, "listen", listen)
    monkeypatch.setenv("LIGHTCF_TOKEN", "")
    for options in (["--host", "0.0.0.0"], ["--host", "::"], ["--host", ""], ["--host", "0.0.0.0", "--token", ""]):
        outcome = cli("serve", model_file, *options)
        assert outcome.status == 2 and "token" in outcome.stderr
    monkeypatch.setenv("LIGHTCF_TOKEN", "sesame")
    assert "would listen" in cli("serve", model_file, "--host", "0.0.0.0").stderr


@pytest.mark.parametrize(("file", "cause"), [("live.safetensors", "--port"), ("absent", "no model file")])
def test_a_failed_start_is_one_message(cli, model_file, file, cause):
    with listener.listen("127.0.0.1", 0) as taken:
        outcome = cli("serve", file, "--port", taken.getsockname()[1])
    assert outcome.status == 2 and cause in outcome.stderr and outcome.stderr.count("\n") == 1


def test_a_missing_extra_names_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "lightcf.server")
    monkeypatch.delattr(lightcf, "server")
    outcome = cli("serve", "absent")
    assert outcome.status == 2 and 'pip install ".[serve]"' in outcome.stderr
