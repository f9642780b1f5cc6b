"""Messages name a flag in a command and a keyword in Python, and a wrong type gets one too."""

import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import firth
from firth import Counts, FirthError, FirthWarning, Labels, Tagger, Tokenizer, Vectors
from firth.errors import naming_flags, warn
from samples import write_lines

STORED = Path(__file__).parent / "fixtures" / "version-1"
INTERNAL = {"contents", "restore", "encode", "from_json"}


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("It can't be the file's. Pass --tag-field.", "It can't be the file's. Pass `tag_field`."),
        ("--sheet chooses (--answers too).", "`sheet` chooses (`answers=True` too)."),
        ("as in --text-field 2 --tag-field 1.", 'as in `text_field="2"`, `tag_field="1"`.'),
        ("Try --learning-rate 1e-05, or less.", "Try `learning_rate=1e-05`, or less."),
        ("--device cuda needs a GPU.", '`device="cuda"` needs a GPU.'),
        ("Pass --tag-field 'the tags'.", "Pass `tag_field='the tags'`."),
        ("--labels FILE --encoder a/b-2.", '`labels=FILE`, `encoder="a/b-2"`.'),
        ("The tags' names: --labels. It's so.", "The tags' names: `labels`. It's so."),
    ],
)
def test_wording(message, in_python):
    error = pickle.loads(pickle.dumps(FirthError(message)))
    assert str(error) == str(FirthError(str(error))) == in_python
    with pytest.warns(FirthWarning) as notes:
        warn(message)
        with naming_flags():
            warn(message)
            assert str(error) == message
    assert [str(note.message) for note in notes] == [in_python, message]


@pytest.mark.parametrize(
    "text",
    [
        repr("run --dry-run now"),
        repr("it's --dry-run now"),
        repr('it\'s "a" --dry-run now'),
        "`firth counts build --window 5`",
        "--old.csv, in a--b/--dim/c",
    ],
)
def test_users_text_and_whole_commands_are_not_altered(text):
    assert str(FirthError(f"{text} is odd. Lower --dim.")) == f"{text} is odd. Lower `dim`."


def test_one_fault_in_python_and_in_a_command(run, tmp_path):
    file = write_lines(tmp_path / "rows.jsonl", ['{"text": "tea"}', "{broken"])
    assert "pass --skip-bad-rows to" in run("corpus", "info", file).err
    with pytest.raises(FirthError, match="pass `skip_bad_rows=True` to"):
        list(firth.read(file))


def test_the_manuals_modules_need_no_import_of_their_own():
    program = """
import sys, firth
assert "numpy" not in sys.modules
firth.vectors.Epoch, firth.tagging.Suggestion
firth.report.write_report, firth.sklearn.TagClassifier
vectors = "mine"
from firth import *
print(vectors, Tagger.__name__, read.__name__)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "mine Tagger read\n"


@pytest.mark.parametrize("value", [1, np.True_])
def test_other_truth_values_serve(value):
    assert Tagger.load(STORED / "linear.firth").suggest("tea", explain=value)[0].evidence


def public_calls():
    """Each call, and arguments with which it works or gets as far as reading the documents."""
    tagger, counts = Tagger.load(STORED / "linear.firth"), Counts.load(STORED / "counts")
    vectors, labels = Vectors(["tea", "bread", "oven"], np.eye(3)), Labels({"tea": "Tea"})
    evaluation = tagger.evaluate([{"text": "kettle", "tags": ["tea"]}])
    arguments = {
        **dict.fromkeys(["text", "tag", "word", "a", "query", "id", "name"], "tea"),
        "b": "bread",
        "c": "oven",
        "path": "out",
        "folder": "out",
        "language": "en",
        **dict.fromkeys(["queries", "words", "texts", "labels"], ("tea", "bread")),
        "questions": [],
        "vector": [1, 0, 0],
        "matrix": [[1], [2]],
        "documents": [],
        "tagger": tagger,
        "counts": counts,
        "vectors": vectors,
        "evaluation": evaluation,
    }
    calls = [Tokenizer, Labels, Vectors, *(getattr(firth.report, n) for n in firth.report.__all__)]
    for model in (tagger, counts, vectors, labels, Tokenizer()):
        members = inspect.getmembers(model, inspect.ismethod)
        calls += [call for name, call in members if name[0] != "_" and name not in INTERNAL]
    for call in filter(callable, calls):
        parameters = inspect.signature(call).parameters
        needed = [name for name, each in parameters.items() if each.default is each.empty]
        yield call, list(parameters), {name: arguments.get(name) for name in needed}


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize("wrong", [None, 2.5, b"tea", object(), [None]])
def test_no_wrong_type_gets_pythons_own_error(wrong, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    escaped = []
    for call, names, given in public_calls():
        for name in names:
            try:
                call(**given | {name: wrong})
            except FirthError:
                continue
            except Exception as error:
                escaped.append((call.__qualname__, name, error))
    assert escaped == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": "no"}, "balance is 'no'; it must be True or False"),
        ({"tmp": 5}, "tmp is 5; it must be a path"),
        ({"label_language": ["en"]}, r"label_language is \['en'\]; it must be a string"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(options, message):
    with pytest.raises(FirthError, match=message):
        Tagger.train([], **options)
