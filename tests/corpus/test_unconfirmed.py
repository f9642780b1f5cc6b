"""What looks like a tag and is none: low scores, refusals and marks."""

import pytest

from firth import FirthError, FirthWarning, Tagger, read


@pytest.mark.parametrize(
    "tags",
    [
        [{"label": "a", "score": 0.97}, {"label": "b", "score": 0.01}],
        [{"label": "a", "status": "approved"}, {"label": "b", "status": "Rejected"}],
        [{"name": "a", "value": "true"}, {"name": "b", "value": "false"}],
        [{"name": "a", "present": True}, {"name": "b", "present": False}],
        [{"id": 10, "text": "a"}],
        [{"score": 0.2, "result": [{"value": {"choices": ["a"]}}]}],
        {"a": 1, "title": 0},
    ],
)
def test_only_confirmed_objects_are_tags(tags):
    assert [each.tags for each in read([{"text": "tea", "labels": tags}])] == [("a",)]


def test_a_rejected_row_in_the_past_tense():
    rows = [{"text": text, "label": "a", "answer": text} for text in ("accepted", "rejected")]
    with pytest.warns(FirthWarning, match="only accepted"):
        assert [each.tags for each in read(rows)] == [("a",), ()]


def test_a_column_of_marks_that_has_a_usual_name_is_doubted():
    rows = [{"text": "tea", "sport": n % 2, "war": "tf"[n % 2], "class": n // 2} for n in range(4)]
    with pytest.warns(
        FirthWarning, match="'sport', 'war' hold marks too.*give a list as `tag_field`"
    ):
        list(read(rows))


def test_advice_in_python_is_python():
    rows = [{"words": f"some words number {n}", "thing": "ab"[n % 2]} for n in range(6)]
    with (
        pytest.warns(FirthWarning, match="'words'"),
        pytest.raises(FirthError, match='Try: `tag_field="thing"`'),
    ):
        Tagger.train(rows)
