"""Run the examples on a page of the manual, in order, as a reader would type them.

In a `console` block, the output must be as shown, by the rules in `output.py`. A block after
`<!-- not run: REASON -->` is only checked for its syntax and firth's options.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import typer

from firth.cli import command_line
from manual.output import USUAL, VARYING, is_as_shown

BLOCK = re.compile(r"(?:<!-- (not run|varies): .+ -->\n)?```(sh|console|python)\n((?s:.*?))```")
ADDRESS = "http://127.0.0.1:8000"
RUN_AS_THEY_ARE = {"curl", "head"}
# These install firth or test it.
NOT_RUN = {".", "make", "pip", "python3", ".venv/bin/pytest"}


def commands_of(language, text):
    """Each command's words, and the output that is shown for it."""
    text = text.replace("\\\n", "")
    if language == "sh":
        pairs = [(line, None) for line in text.splitlines()]
    else:
        pairs = [part.split("\n", 1) for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(words, shown) for line, shown in pairs if (words := shlex.split(line, comments=True))]


def check_options(words):
    command = typer.main.get_command(command_line())
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("firth", words)


class Reader:
    """Works in the current folder. `demo` is a folder that `firth demo` has filled."""

    def __init__(self, run, monkeypatch, demo):
        self._run, self._monkeypatch, self._demo = run, monkeypatch, demo
        self._names, self._address, self._server = {}, ADDRESS, None

    def follow(self, page):
        try:
            for mark, language, text in BLOCK.findall(page):
                self._block(language, text.replace(ADDRESS, self._address), mark)
        finally:
            self._stop_server()

    def _block(self, language, text, mark):
        runs, tolerance = mark != "not run", VARYING if mark == "varies" else USUAL
        if language == "python":
            code = compile(text, "example", "exec")
            if runs:
                exec(code, self._names)
            return
        for words, shown in commands_of(language, text):
            if runs:
                printed = self._command(*words)
                assert shown is None or is_as_shown(printed, shown, tolerance), (words, printed)
            elif words[0] == "firth":
                check_options(words[1:])

    def _command(self, program, *words):
        if program in ("firth", "make") and words[0] == "demo":
            shutil.copytree(self._demo, words[-1] if "-o" in words else "firth-demo")
        elif Path(program).name == "firth":
            return self._firth(list(words))
        elif program == "cd":
            self._monkeypatch.chdir(*words)
        elif program in RUN_AS_THEY_ARE:
            strict = ["--fail", "--noproxy", "*"] if program == "curl" else []
            return subprocess.check_output([program, *words, *strict], text=True)
        else:
            assert program in NOT_RUN
        return ""

    def _firth(self, words):
        if words[0] in ("serve", "review"):
            return self._start_server(words)
        stdin = None
        if words[-2:-1] in (["<"], [">"]):
            *words, sign, file = words
            stdin = Path(file).read_text("utf-8") if sign == "<" else None
        result = self._run(*words, stdin=stdin)
        assert result.code == 0, (words, result.err)
        return result.out

    def _start_server(self, words):
        """On a free port, which then stands for the usual one."""
        command = [sys.executable, "-m", "firth", *words, "--port", "0"]
        self._server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in self._server.stdout)
        self._address = next(filter(None, found))[0]
        self._command("curl", "-s", self._address)
        if words[0] == "review":
            self._stop_server()
        return ""

    def _stop_server(self):
        if self._server:
            self._server.terminate()
            self._server.communicate()
            self._server = None
