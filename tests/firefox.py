"""Real headless Firefox, with the few of a Playwright page's calls that the tests need.

Playwright drives only its own build of Firefox. This speaks Marionette, which every build has:
each message is its length, a colon, and a JSON list.
"""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from web.served import wait_for

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
_KEYS = {"\n": "\ue007"}
_USABLE = """(selector) => {
    const found = document.querySelector(selector);
    found?.scrollIntoView({ block: "center", behavior: "instant" });
    return !!found?.checkVisibility() && !found.disabled && found.ariaDisabled !== "true";
}"""


class Page:
    def __init__(self, connection):
        self._stream, self.keyboard = connection.makefile("rwb"), self
        self._receive()  # its greeting
        self._call("NewSession")

    def goto(self, url):
        self._call("Navigate", url=url)

    def evaluate(self, function, argument=None):
        script = f"return ({function})(arguments[0])"
        return self._call("ExecuteScript", script=script, args=[argument])["value"]

    def click(self, selector):
        wait_for(lambda: self.evaluate(_USABLE, selector))
        self._call("ElementClick", id=self._find(selector))

    def fill(self, selector, text):
        self.click(selector)
        self.evaluate("(selector) => document.querySelector(selector).select()", selector)
        self.type(text)

    def select_option(self, selector, value):
        wait_for(lambda: self.evaluate(_USABLE, selector))
        self._call("ElementClick", id=self._find(f'{selector} [value="{value}"]'))

    def set_input_files(self, selector, path):
        self._call("ElementSendKeys", id=self._find(selector), text=str(path))

    def type(self, text):
        keys = [
            {"type": kind, "value": _KEYS.get(key, key)}
            for key in text
            for kind in ("keyDown", "keyUp")
        ]
        self._call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": keys}])

    def _find(self, selector):
        return self._call("FindElement", using="css selector", value=selector)["value"][_ELEMENT]

    def _call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert not error, error
        return result

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or pytest.fail("it ended"), b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile, downloads):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("no Firefox on PATH: install firefox-esr")
    settings = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "dom.ipc.processPrelaunch.enabled": False,
        # Whatever Firefox itself would fetch fails at once, with no connection made.
        "network.dns.disabled": True,
    }
    profile.mkdir()
    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(own)});\n" for name, own in settings.items()
    )
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as process:
        try:
            port = profile / "MarionetteActivePort"
            wait_for(lambda: port.exists() and port.read_text())
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                yield Page(connection)
        finally:
            process.terminate()
