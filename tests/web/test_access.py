import socket

import pytest

from firth import FirthError
from firth.web.options import ServeOptions
from web.served import problem_of, serving

SUGGEST = "/v1/projects/plain/suggest"
SITE = "https://example.org"
TOKEN = {"authorization": "Bearer s3cret"}


@pytest.fixture(scope="module")
def guarded(models):
    with serving(
        models / "plain.firth", token="s3cret", allow_origin=[SITE], max_body=1_000
    ) as client:
        yield client


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_names_are_served(client, host):
    assert client.get("/health", headers={"host": host}).status_code == 200


@pytest.mark.parametrize("host", ["example.org", "localhost.example.org", "localhost:1@a.test", ""])
@pytest.mark.parametrize("path", ["/", "/health", "/v1/projects", SUGGEST])
def test_other_host_names_are_refused(client, host, path):
    assert "--allow-host" in problem_of(client.post(path, headers={"host": host}), 400)


def test_other_sites_are_refused_by_default(client):
    for origin in (SITE, "null", "http://127.0.0.1:1"):
        reply = client.post(SUGGEST, data={"text": "bread"}, headers={"origin": origin})
        assert "--allow-origin" in problem_of(reply, 403)
        assert "access-control-allow-origin" not in reply.headers
    behind_a_proxy = {"origin": SITE, "sec-fetch-site": "same-origin"}
    for headers in ({"origin": client.url.rstrip("/")}, behind_a_proxy):
        assert client.post(SUGGEST, data={"text": "bread"}, headers=headers).status_code == 200


def test_a_named_site_may_call_and_read_refusals(guarded):
    asking = {"access-control-request-method": "POST"}
    asking["access-control-request-headers"] = "authorization, content-type"
    replies = [
        guarded.options(SUGGEST, headers={"origin": SITE} | asking),
        guarded.post(SUGGEST, data={"text": "bread"}, headers={"origin": SITE} | TOKEN),
        guarded.post(SUGGEST, data={"text": "bread"}, headers={"origin": SITE}),
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 401]
    assert {reply.headers["access-control-allow-origin"] for reply in replies} == {SITE}
    other = guarded.get("/v1/projects", headers={"origin": f"{SITE}.test"} | TOKEN)
    assert other.status_code == 403 and "access-control-allow-origin" not in other.headers


def test_every_route_but_health_needs_the_token(guarded):
    for path, methods in guarded.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            reply = guarded.request(method, path.replace("{project_id}", "plain"))
            assert (reply.status_code == 401) == ("security" in operation) == (path != "/health")
    assert guarded.get("/").status_code == guarded.get("/static/api.js").status_code == 200


@pytest.mark.parametrize("sent", [b"s3cret", b"Bearer", b"Bearer s3cre", b"Basic s3cret", b"\xe9"])
def test_a_wrong_token_is_refused(guarded, sent):
    reply = guarded.get("/v1/projects", headers={b"authorization": sent})
    assert "Bearer" in problem_of(reply, 401) and reply.headers["www-authenticate"] == "Bearer"


def test_a_body_at_the_limit_is_taken(guarded):
    headers = TOKEN | {"content-type": "application/x-www-form-urlencoded"}
    body = b"text=bread".ljust(1_000, b"+")
    for content in (body, iter([body[:500], body[500:]])):
        assert guarded.post(SUGGEST, content=content, headers=headers).json()["results"]
    assert guarded.post(SUGGEST, content=body + b"+", headers=headers).status_code == 413


@pytest.mark.parametrize(
    ("path", "kind"),
    [(SUGGEST, "application/x-www-form-urlencoded"), (f"{SUGGEST}-batch", "application/json")],
)
@pytest.mark.parametrize(
    "unfinished",
    [
        "Content-Length: 5000000000\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n" + f"258\r\n{' ' * 600}\r\n" * 2,
    ],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_it_ends(guarded, path, kind, unfinished):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer s3cret\r\n"
    with socket.create_connection(("127.0.0.1", guarded.base_url.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Type: {kind}\r\n{unfinished}".encode())
        reply = connection.recv(4096)
    assert reply.startswith(b"HTTP/1.1 413") and b"text/plain" in reply


def test_sites_are_written_as_browsers_send_them():
    given = ["HTTPS://Example.org:443/", "http://localhost:3000", "*"]
    assert ServeOptions(allow_origin=given).allow_origin == (SITE, "http://localhost:3000", "*")
    with pytest.raises(FirthError, match="no path"):
        ServeOptions(allow_origin=[f"{SITE}/page"])
