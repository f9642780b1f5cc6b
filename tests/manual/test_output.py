"""The comparison of output must fail on a stale example, and pass on one that is only rounded."""

import pytest

from manual.output import VARYING, is_as_shown

TABLE = "asked  right\n-----  -----\n0.900  0.938\n0.950  0.964\n"


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("Saved 1,204 rows.\nDone\n", "Saved 1,200 rows.\n...\n"),
        ("signal  0.996", "signal 0.994"),
        ("image  0.052", "image  0.049"),
        ('{"score":0.97123}', '{"score":0.971}'),
        ("Done in 81.5 s.", "Done in ... s."),
        (TABLE, "asked right\n-- --\n...\n0.950 0.964\n"),
    ],
)
def test_output_that_is_near_enough_passes(printed, shown):
    assert is_as_shown(printed, shown)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("Saved 7 tags.", "Saved 7 rows."),
        ("Saved 1,204 rows.", "Saved 1,180 rows."),
        ("13 tags", "12 tags"),
        ("best at 0.44", "best at 0.4"),
        ("92.0% are right", "94.0% are right"),
        ("filter -5.69", "filter 5.69"),
        ("micro F1", "micro F2"),
        ("Saved.\nDone", "Saved."),
        ("Saved.", "Saved.\nDone\n..."),
        (TABLE, "...\n0.950 0.938\n..."),
    ],
)
def test_stale_output_fails(printed, shown):
    assert not is_as_shown(printed, shown)


def test_a_varying_figure_has_more_room_but_not_any():
    assert is_as_shown("mean 0.766", "mean 0.738", VARYING)
    assert not is_as_shown("mean 0.766", "mean 0.6", VARYING)
