import pytest

from firth.runtime import progress


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    progress.show_progress()
    yield now
    progress.show_progress(False)


def work(clock, steps, total, label="Learning"):
    with progress.progress(label, total, "tags") as advance:
        for _ in range(steps):
            clock[0] += 10
            advance(100)


def test_off_a_terminal_a_long_run_prints_a_line_now_and_then(clock, capsys):
    work(clock, 7, 2000)
    assert capsys.readouterr() == (
        "",
        "Learning: 300 tags of 2.0k, 0:02:50 left\nLearning: 600 tags of 2.0k, 0:02:20 left\n",
    )


def test_short_tasks_are_silent_until_they_add_up(clock, capsys):
    work(clock, 2, 200)
    assert capsys.readouterr().err == ""
    work(clock, 2, None, "Reading a\x1b\nb")
    assert capsys.readouterr().err == "Reading a\\x1b\\nb: 100 tags\n"


def test_a_library_call_prints_nothing(clock, capsys):
    progress.show_progress(False)
    work(clock, 7, 2000)
    assert capsys.readouterr() == ("", "")
