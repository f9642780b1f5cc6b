import numpy as np
import pytest

from firth import Counts, FirthError, FirthWarning, Tokenizer, Vectors
from samples import TOPICS, rare_words, topic_lines, write_lines, zipf_lines


def train(documents=None, **options):
    documents = topic_lines() if documents is None else documents
    return Vectors.train(documents, **{"method": "glove", "dim": 8, "epochs": 12, **options})


def saved(vectors, tmp_path):
    vectors.save(tmp_path / "saved")
    return (tmp_path / "saved").read_bytes()


def test_words_of_a_topic_end_up_near_each_other():
    vectors = train(dim=16)
    assert vectors.loss[-1] < vectors.loss[0] / 5
    for words in TOPICS.values():
        assert {near.word for near in vectors.similar(words[0], 3)} <= set(words)


def test_the_loss_is_half_the_mean_of_the_terms():
    """Two words, with X = 8 between them, at a rate that leaves the vectors at their tiny start."""
    loss = train(["a b"] * 8, x_max=16, alpha=0.5, learning_rate=1e-9, epochs=1, dim=100).loss
    assert loss == [pytest.approx(0.5 * 0.5**0.5 * np.log(8) ** 2, rel=0.02)]


@pytest.mark.usefixtures("tiny_allowances")
def test_only_the_seed_changes_the_bytes(tmp_path):
    lines = zipf_lines(3000, 700)
    first = saved(train(lines, seed=7, threads=1, epochs=3), tmp_path)
    assert saved(train(lines, seed=7, threads=4, epochs=3), tmp_path) == first
    assert saved(train(lines, seed=7, threads=3, epochs=3, memory="1MB"), tmp_path) == first
    assert saved(train(Counts.build(lines), seed=7, epochs=3), tmp_path) == first
    assert saved(train(lines, seed=8, epochs=3), tmp_path) != first


@pytest.mark.parametrize("rate", [1e30, 1e300, 30])
def test_divergence_stops_with_advice_and_saves_nothing(run, tmp_path, rate):
    text, output = write_lines(tmp_path / "text.txt", ["a b c a b c"] * 50), tmp_path / "vectors"
    output.write_text("earlier")
    options = "--method", "glove", "--dim", 8, "--learning-rate", rate
    result = run("vectors", "train", text, "-o", output, *options)
    assert result.code == 2 and "diverged in epoch" in result.err
    assert "--learning-rate 0.05" in result.err and output.read_text() == "earlier"


@pytest.mark.parametrize(
    "option",
    [
        {"epochs": 0},
        {"window": 0},
        {"dim": -1},
        {"dim": 10**6},
        {"x_max": 0},
        {"learning_rate": float("nan")},
        {"schedule": "sometimes"},
        {"threads": 0},
    ],
)
def test_settings_that_learn_nothing_are_refused_before_reading(option):
    def documents():
        pytest.fail("the data was read")
        yield

    [(name, value)] = option.items()
    with pytest.raises(FirthError, match=f"{name} is {value!r}; it must be"):
        train(documents(), **option)


def test_a_model_too_large_for_the_memory_is_refused_with_the_figure():
    with pytest.raises(FirthError, match=r"would take about 1\.\d GB.*lower `dim`"):
        train(rare_words(30_000), min_count=1, dim=4000, memory="1GB")


def test_unk_is_an_ordinary_word(tmp_path):
    train(["the <unk> sat"] * 10, tokenizer=Tokenizer(rules="whitespace")).export(tmp_path / "v")
    assert sorted(Vectors.load(tmp_path / "v").words) == ["<unk>", "sat", "the"]


def test_counting_options_cannot_change_saved_counts():
    with pytest.raises(FirthError, match="`window` applies when text is counted"):
        train(Counts.build(topic_lines()), window=3)


def test_the_callback_sees_each_epoch_and_can_stop():
    seen = []

    def callback(epoch):
        seen.append((epoch.number, epoch.loss, epoch.vectors().matrix))
        return epoch.number == 3

    vectors = train(callback=callback)
    assert [(number, loss) for number, loss, _ in seen] == list(enumerate(vectors.loss, 1))
    assert len(seen) == 3 and (seen[-1][2] == vectors.matrix).all()


def rates(**options):
    seen = []
    vectors = train(callback=lambda epoch: seen.append(epoch.learning_rate), **options)
    return seen, vectors.loss


def test_schedules():
    constant, losses = rates(epochs=7)
    cyclic, cyclic_losses = rates(epochs=7, schedule="cyclic")
    assert constant == [0.05] * 7
    assert cyclic == pytest.approx([0.05, 0.075, 0.1, 0.075, 0.05, 0.025, 0.05])
    assert cyclic_losses[0] == losses[0] and cyclic_losses[1] != losses[1]
    plateau, losses = rates(epochs=300, schedule="plateau", patience=1)
    stall = next(n for n in range(1, 300) if losses[n] >= 0.99 * min(losses[:n]))
    assert plateau[: stall + 2] == [0.05] * (stall + 1) + [0.025]


def test_early_stopping_waits_for_its_patience():
    losses = train(epochs=500, early_stop=0.05, patience=3).loss
    slow = [losses[n] >= 0.95 * min(losses[:n]) for n in range(1, len(losses))]
    assert len(losses) < 500 and slow[-4:] == [False, True, True, True]


@pytest.mark.parametrize("schedule", ["constant", "cyclic", "plateau"])
def test_a_killed_run_resumes_to_the_same_bytes(tmp_path, schedule):
    def kill(epoch):
        if epoch.number == 4:
            raise KeyboardInterrupt

    options = {"schedule": schedule, "watch": ["tea"], "checkpoint": tmp_path / "checkpoint"}
    with pytest.raises(KeyboardInterrupt):
        train(callback=kill, **options)
    with pytest.warns(FirthWarning, match="from epoch 4"):
        resumed = train(threads=3, **options)
    assert saved(resumed, tmp_path) == saved(train(schedule=schedule, watch=["tea"]), tmp_path)


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_three_epochs_and_three_more_are_six(tmp_path):
    train(epochs=3, checkpoint=tmp_path / "checkpoint")
    longer = train(epochs=6, checkpoint=tmp_path / "checkpoint")
    assert saved(longer, tmp_path) == saved(train(epochs=6), tmp_path)


def test_a_checkpoint_serves_only_its_own_run(tmp_path):
    train(checkpoint=tmp_path / "checkpoint")
    for options, cause in [
        ({"seed": 1}, "differs in its seed"),
        ({"documents": topic_lines(seed=1)}, "differs in its text"),
        ({"method": "blend"}, "differs in its method"),
        ({"epochs": 2}, "past the 2 asked for"),
    ]:
        with pytest.raises(FirthError, match=cause):
            train(checkpoint=tmp_path / "checkpoint", **options)
    with pytest.raises(FirthError, match="is not a checkpoint"):
        train(checkpoint=write_lines(tmp_path / "corpus.txt", ["mine"]))


def test_watching_keeps_a_frame_an_epoch():
    vectors = train(watch=["Tea", "star"])
    words, frames = vectors.snapshots.words, vectors.snapshots.matrices
    assert words[:2] == ("tea", "star") and vectors.similar("tea", 1)[0].word in words
    assert frames.shape == (12, len(words), 8) and (frames[-1, 0] == vectors["tea"]).all()
    with pytest.raises(FirthError, match="Nearest spellings: kettle"):
        train(watch=["ketle"])


def test_adapting_adds_new_words_and_holds_the_old_as_asked(tmp_path):
    old = train(dim=16)
    old.export(tmp_path / "old.txt", format="glove")
    old = Vectors.load(tmp_path / "old.txt")
    lines = [line.replace("oolong", "matcha") for line in topic_lines(seed=1)]
    moved = []
    for hold in (0, 0.5, 1):
        new = Vectors.train(lines, init=tmp_path / "old.txt", hold=hold, epochs=40)
        assert set(new.words) == {*old.words, "matcha"} and (new["oolong"] == old["oolong"]).all()
        assert new.similar("matcha", 1)[0].word in TOPICS["tea"]
        moved.append(np.linalg.norm([new[word] - old[word] for word in old.words]))
    assert moved[0] > moved[1] > moved[2] == 0


def test_adapting_refuses_what_cannot_work():
    old = train()
    with pytest.raises(FirthError, match="have 8 dimensions"):
        train(init=old, dim=9)
    with pytest.raises(FirthError, match="no word in common"):
        train(zipf_lines(50, 10), init=old)


def test_a_callback_can_stop_with_numpys_true():
    assert len(train(callback=lambda epoch: np.float32(epoch.number) >= 2).loss) == 2


@pytest.mark.parametrize("option", [{"learning_rate": 1e-30}, {"x_max": 1e300}])
def test_a_run_that_learned_nothing_says_so(option):
    with pytest.warns(FirthWarning, match="random start"):
        train(**option)


def test_a_watched_word_is_never_cut_down_to_another():
    with pytest.raises(FirthError, match="not in the vocabulary"):
        train(["c java"] * 5, watch=["c++"])


@pytest.mark.parametrize("method", ["glove", "svd", "blend"])
def test_a_word_in_no_pair_gets_zeros_and_no_neighbours(method):
    lines, words = ["a b", "c d", "alone"] * 20, ["a", "unseen", "b", "alone", "c", "d"]
    with pytest.warns(FirthWarning, match="2 word.*'unseen'"):
        vectors = Vectors.train(lines, method=method, dim=8, vocab=words)
    assert [word for word in words if not vectors[word].any()] == ["unseen", "alone"]
    assert vectors.similar("alone") == vectors.similar("a - a") == []


def test_a_pretrained_word_in_no_pair_keeps_its_vector():
    old = Vectors(["a", "alone"], np.eye(2, 8))
    assert train(["a b", "alone"] * 20, init=old)["alone"] == pytest.approx(old["alone"])


def test_a_pretrained_word_of_zeros_is_learned_as_a_new_one():
    old = Vectors(["a", "b"], [np.ones(8), np.zeros(8)])
    new = train(["a b"] * 20, init=old, hold=1)
    assert (new["a"] == 1).all() and new.cosines("a", "b") > 0.5


def test_pretrained_vectors_and_frames_count_against_the_memory():
    old = Vectors(["tea", *map(str, range(19_999))], np.ones((20_000, 1000), np.float32))
    with pytest.raises(FirthError, match=r"`init` would take about"):
        train(init=old, dim=None, memory="500MB")
    with pytest.raises(FirthError, match=r"`watch` would take about"):
        train(watch=["tea"], epochs=10**5, dim=500, memory="500MB")


def test_training_overwrites_no_input(run, tmp_path):
    (tmp_path / "texts").mkdir()
    write_lines(tmp_path / "texts" / "a.txt", topic_lines())
    old, foreign, own = train(), tmp_path / "glove.txt", tmp_path / "own"
    old.export(foreign, format="glove")
    old.save(own)
    command = "vectors", "train", tmp_path / "texts", "--epochs", 2, "-o"
    assert "overlaps the input" in run(*command, foreign, "--init", foreign).err
    assert (Vectors.load(foreign).matrix == old.matrix).all()
    assert "overlaps the input" in run(*command, own, "--checkpoint", tmp_path / "texts" / "c").err
    assert run(*command, own, "--init", own).code == 0
