"""Small models, and a real server for them on a free loopback port."""

import random
import time
from contextlib import contextmanager
from threading import Thread

import httpx2

from firth.web.api.app import create_app
from firth.web.models.catalogue import Catalogue
from firth.web.options import ServeOptions
from firth.web.server import Listener

MARKUP = '<img src="x" onerror="alert(1)">'
URI = "http://example.org/subjects/p17"
TOPICS = {
    "baking": "bread flour yeast dough oven crust",
    "astronomy": "planet orbit telescope comet galaxy moon",
    "c#/.net": "compiler delegate assembly generic runtime lambda",
    URI: "river delta estuary flood valley stream",
    MARKUP: "violin cello sonata tempo chord melody",
}
ROYALTY = {
    "man": [1, 0, 0, 0.1],
    "woman": [0, 1, 0, 0.1],
    "king": [1, 0, 1, 0.1],
    "queen": [0, 1, 1, 0.1],
    "bread": [0, 0.1, 0, 1],
    "flour": [0.1, 0, 0, 1],
    "yeast": [0.2, 0, 0.1, 1],
    MARKUP: [0.3, 0.1, 0.1, 1],
}


def documents(topics=TOPICS):
    rng = random.Random(0)
    return [
        {
            "title": " ".join(rng.choices(words.split(), k=2)),
            "text": " ".join(rng.choices([*words.split(), "the", "question"], k=12)),
            "tags": [tag],
        }
        for _ in range(30)
        for tag, words in topics.items()
    ]


def wait_for(condition):
    deadline = time.monotonic() + 300  # a review's learner gives way to every other process
    pause = 0.01
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause := min(1.5 * pause, 0.3))


@contextmanager
def serving(*paths, port=0, **options):
    """Yield a client of a new server. Its `url` is the server's, and so is its `catalogue`."""
    settings = ServeOptions(port=port, **options)
    listener, catalogue = Listener(settings), Catalogue(paths, quotes=settings.quote_documents)
    server = listener.server(create_app(catalogue, settings))
    thread = Thread(target=server.run, args=([listener.socket],))
    thread.start()
    try:
        with httpx2.Client(base_url=listener.url, trust_env=False, timeout=60) as client:
            client.url, client.port, client.catalogue = listener.url, listener.port, catalogue
            yield client
    finally:
        server.should_exit = True
        thread.join()


def problem_of(response, status):
    """Check that a reply is this error in Annif's form, and return its detail."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert (body["type"], body["status"]) == ("about:blank", status) and body["title"]
    return body["detail"]
