import os
import re
import signal
import socket
import subprocess
import sys
from ipaddress import ip_address

import httpx2
import pytest
import uvicorn

from firth.web import server


def test_the_command_serves_reloads_and_stops(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("cat 1 0\ndog 0 1\n")
    options = ["--port", "0", "--allow-host", "proxy.test"]
    with subprocess.Popen(
        [sys.executable, "-m", "firth", "serve", path, *options],
        env=os.environ | {"FIRTH_TOKEN": "s3cret"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            lines = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in process.stdout)
            url = next(filter(None, lines))[0] + "api/vectors/glove/neighbours?word=cat"
            token = {"authorization": "Bearer s3cret"}
            with httpx2.Client(trust_env=False, timeout=60) as client:
                hosts = ({}, token | {"host": "proxy.test"}, token | {"host": "other.test"})
                assert [client.get(url, headers=h).status_code for h in hosts] == [401, 200, 400]
                path.write_text("cat 1 0\nlion 1 1\n")
                assert process.stderr.readline().startswith("Reloaded glove")
                assert client.get(url, headers=token).json()["results"][0]["word"] == "lion"
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--port", "70000"], "--port"),
        (["--token", ""], "token"),
        (["--token", "two words"], "token"),
        (["--allow-origin", "example.org"], "--allow-origin"),
        (["--allow-host", "http://example.org"], "--allow-host"),
        (["--max-body", "0"], "--max-body"),
        (["--language", ""], "--language"),
        (["--port", "0"], "absent.firth: no such file"),
    ],
)
def test_bad_options_are_refused_before_any_model_is_read(run, options, named):
    finished = run("serve", "absent.firth", *options)
    assert finished.code == 2 and named in finished.err


def test_an_empty_token_variable_does_not_open_the_server(run, monkeypatch):
    monkeypatch.setenv("FIRTH_TOKEN", "")
    assert "FIRTH_TOKEN" in run("serve", "absent.firth").err


def test_a_busy_port(run, models):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = run("serve", models, "--port", taken.getsockname()[1])
    assert finished.code == 2 and "Choose another --port" in finished.err


def test_paths_that_hold_no_model(run, tmp_path):
    (tmp_path / "notes.txt").write_text("Just some notes.\nNo vectors here at all.\n")
    for path in (tmp_path, tmp_path / "notes.txt"):
        finished = run("serve", path, "--port", 0)
        assert finished.code == 2 and str(path) in finished.err


def test_a_public_address_without_a_token_warns(run, models, monkeypatch):
    """The socket stays on loopback, and is only taken for a public one."""
    monkeypatch.setattr(server, "ip_address", lambda _: ip_address("192.0.2.1"))
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    command = ["serve", models / "words.firth", "--port", 0]
    assert "Anyone who can reach" in run(*command).err
    assert run(*command, "--token", "s3cret").err == ""


def test_the_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    finished = run("serve", "absent.firth")
    assert finished.code == 2 and ".[serve]" in finished.err
