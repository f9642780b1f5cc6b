"""Clients that stop before or within a request, or don't read the reply."""

import re
import resource
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from threading import Event, Thread

import httpx2
import pytest

from firth import Tagger
from firth.tagging.pmi.model import PmiModel
from firth.web import server, stalls
from samples import write_lines
from web.served import serving

HEAD = b"POST /v1/projects/tagger/suggest HTTP/1.1\r\nHost: localhost\r\n"
FORM = HEAD + b"Content-Type: application/x-www-form-urlencoded\r\n"
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
STALLS = [
    b"",
    HEAD,
    FORM + b"Content-Length: 100\r\n\r\ntext=",
    FORM + b"Transfer-Encoding: chunked\r\n\r\n5\r\ntext=\r\n",
    HEALTH + HEAD,
]


@pytest.fixture
def tagger(tmp_path):
    documents = [{"text": "green tea", "tags": ["tea"]}, {"text": "rye loaf", "tags": ["bread"]}]
    Tagger.train(documents, method="pmi").save(tmp_path / "tagger")
    return tmp_path / "tagger"


@pytest.fixture
def client(tagger, monkeypatch):
    monkeypatch.setattr(stalls, "PATIENCE_SECONDS", 1.0)
    with serving(tagger) as client:
        yield client


def connect(url, sent=b""):
    link = socket.create_connection(("127.0.0.1", httpx2.URL(url).port), timeout=60)
    link.sendall(sent)
    return link


def until_closed(link):
    received = b""
    with link, suppress(ConnectionResetError):
        while more := link.recv(2**16):
            received += more
    return received


def test_a_stalled_connection_is_closed(client):
    links = [connect(client.url, sent) for sent in STALLS]
    assert [until_closed(link).count(b"200 OK") for link in links] == [0, 0, 0, 0, 1]


def test_a_byte_now_and_then_does_not_keep_it_open(client):
    with connect(client.url, HEAD) as link, pytest.raises(ConnectionError):
        for _ in range(600):
            link.sendall(b"a")
            time.sleep(0.1)


def test_a_client_that_reads_no_reply_is_dropped(client):
    request = b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with connect(client.url, request * 1000) as link, pytest.raises(ConnectionError):
        for _ in range(600):
            link.sendall(request)
            time.sleep(0.1)


def test_a_slow_upload_and_a_slow_answer_are_not_cut_off(client, monkeypatch):
    rank = PmiModel.rank
    monkeypatch.setattr(PmiModel, "rank", lambda *given: time.sleep(1.5) or rank(*given))
    link = connect(client.url, FORM + b"Connection: close\r\nContent-Length: 20005\r\n\r\ntext=")
    for _ in range(20):
        link.sendall(b"tea+" * 250)
        time.sleep(0.1)
    assert b'"label":"tea"' in until_closed(link)


def test_more_stalled_connections_than_files_and_then_a_quiet_stop(tagger, tmp_path):
    with ExitStack() as stack:
        log = stack.enter_context(write_lines(tmp_path / "log", []).open("w"))
        process = subprocess.Popen(
            [sys.executable, "-m", "firth", "serve", tagger, "--port", "0"],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        url = next(filter(None, (re.search(r"http://\S+/", line) for line in process.stdout)))[0]
        assert httpx2.get(url, trust_env=False, timeout=60).status_code == 200
        for number in range(130):
            stack.enter_context(connect(url, STALLS[number % 4]))
            if number % 10 == 9:
                assert httpx2.get(url + "health", trust_env=False, timeout=60).status_code == 200
        process.send_signal(signal.SIGTERM)
        process.wait(60)
    assert (tmp_path / "log").read_text() == ""


def test_a_request_that_outlasts_the_stop_leaves_one_line(tagger, monkeypatch, capsys):
    begun, ended = Event(), Event()

    def rank(*_):
        begun.set()
        ended.wait(60)

    monkeypatch.setattr(server, "_GRACE_SECONDS", 0.1)
    with serving(tagger) as client:
        monkeypatch.setattr(PmiModel, "rank", rank)
        link = connect(client.url, FORM + b"Content-Length: 8\r\n\r\ntext=tea")
        assert begun.wait(60)
        Thread(target=lambda: (until_closed(link), ended.set())).start()
    (line,) = capsys.readouterr().err.splitlines()
    assert "Cancel 1 running task" in line
