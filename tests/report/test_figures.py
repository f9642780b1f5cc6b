"""Each figure shows the model's own numbers."""

import html
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

import firth
from firth import FirthError, report
from firth.report.figures import choosing, style
from firth.report.text import escaped, label
from firth.vectors import Snapshots
from samples import TOPICS, inflected_vectors

TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words}
MAPS = [(method, dimensions) for method in ("pca", "tsne") for dimensions in (2, 3)]


def rows_of(figure):
    return list(figure.layout.yaxis.ticktext)


def dots_of(figure):
    return [trace for trace in figure.data if "markers" in trace.mode]


def words_of(trace):
    return [text.partition("<br>")[0] for text in trace.hovertext]


def points_of(traces):
    axes = "xyz" if traces[0].type == "scatter3d" else "xy"
    return np.vstack([np.column_stack([trace[axis] for axis in axes]) for trace in traces])


def test_tag_words_run_from_the_highest_to_the_most_negative(tagger):
    figure = report.tag_words(tagger, "tea", k=3)
    expected = tagger.words("tea", k=3, rank="evidence")
    expected += tagger.words("tea", k=3, negative=True, rank="evidence")[::-1]
    assert rows_of(figure) == [word.word for word in expected]
    assert figure.data[0].x == pytest.approx([word.pmi for word in expected], abs=1e-4)
    assert figure.data[0].x[0] > 0 > figure.data[0].x[-1]


def test_words_are_listed_once_and_only_if_they_met_the_tag(tagger):
    assert sorted(rows_of(report.tag_words(tagger, "tea", k=100))) == sorted(TOPIC_OF)
    assert sorted(rows_of(report.tag_words(tagger, "bread", k=100))) == sorted(TOPICS["bread"])


def test_the_heatmap_holds_the_pmi_table(tagger):
    words, tags = ["yeast", "comet", "kettle"], ["stars", "tea"]
    figure = report.pmi_heatmap(tagger, words, tags)
    assert (rows_of(figure), list(figure.layout.xaxis.ticktext)) == (words, tags)
    expected = [[tagger.table(word)[tag] for tag in tags] for word in words]
    np.testing.assert_allclose(figure.data[0].z, expected, atol=1e-4)


def test_the_heatmap_chooses_words_for_tags_and_tags_for_words(tagger):
    assert {TOPIC_OF[word] for word in rows_of(report.pmi_heatmap(tagger, tags="bread"))} == {
        "bread"
    }
    assert report.pmi_heatmap(tagger, "comet").layout.xaxis.ticktext[0] == "stars"


def test_the_curves_hold_the_evaluation(evaluation):
    rows = [row for row in evaluation.thresholds if row.recall]
    expected = [(row.recall, row.precision) for row in rows]
    curve, _, best = report.precision_recall(evaluation).data
    np.testing.assert_allclose(points_of([curve]), expected, atol=1e-4)
    assert f"{evaluation['best_micro_f1']:.1%} at {evaluation['best_threshold']:g}" in best.name
    f1 = report.threshold_curves(evaluation).data[2]
    np.testing.assert_allclose(points_of([f1]), [(r.threshold, r.f1) for r in rows], atol=1e-4)
    measured = report.calibration(evaluation).data[1]
    expected = [(each.score, each.accuracy) for each in evaluation.reliability]
    np.testing.assert_allclose(points_of([measured]), expected, atol=1e-4)


def test_each_tag_has_its_figures_and_confusions(evaluation):
    stars = next(row for row in evaluation.per_tag if row.tag == "stars")
    shown = [trace.x[0] for trace in report.tag_accuracy(evaluation, ["stars"]).data]
    assert shown == pytest.approx([stars.precision, stars.recall, stars.f1], abs=1e-4)
    confused = report.confusions(evaluation, "stars")
    assert (rows_of(confused), confused.data[0].x) == (["stars<br>→ bread"], (4,))
    assert not report.confusions(evaluation, "tea").data[0].x


def test_ratios_stand_beside_differences_with_the_counts(counts):
    probes = ["kettle", "the", "yeast"]
    figure = report.probability_ratios(counts, "tea", "bread", probes)
    ratios = counts.ratios("tea", "bread", probes)
    assert figure.data[0].x == pytest.approx([each.log_ratio for each in ratios], abs=1e-4)
    assert figure.data[1].x == tuple(each.difference for each in ratios)
    labels = [re.sub("<.*?>", "", text) for text in rows_of(figure)]
    assert labels == [f"{each.word} ({each.count})" for each in ratios]


def test_no_figure_says_that_a_word_goes_with_one_unless_the_counts_do(counts):
    figure = report.probability_ratios(counts, "tea", "bread", ["kettle", "the"])
    assert figure.data[0].marker.color == (style.BLUE, style.GREY)
    assert figure.data[-1].name == "unclear"
    few = report.probability_ratios(firth.Counts.build(["frog toad"], min_count=1), "frog", "toad")
    assert not few.data and "too few" in few.layout.annotations[0].text


def test_an_open_interval_runs_off_an_axis_that_fits_the_bars(counts):
    figure = report.probability_ratios(counts, "tea", "bread", ["kettle"])
    [ratio], bars = counts.ratios("tea", "bread", ["kettle"]), figure.data[0]
    assert ratio.high is None
    edge = figure.layout.xaxis.range[1]
    assert bars.x[0] + bars.error_x.array[0] > edge > bars.x[0] > edge / 2


def test_chosen_pairs_are_words_that_are_used_alike(counts):
    pairs = choosing.telling_pairs(counts, [], [])
    assert {TOPIC_OF[a] for a, _ in pairs} == set(TOPICS)
    assert all(a != b and TOPIC_OF[a] == TOPIC_OF[b] for a, b in pairs)
    given, (odd, partner) = choosing.telling_pairs(counts, ["tea", "moon", "yeast"], [])
    assert (given, odd, TOPIC_OF[partner]) == (("tea", "moon"), "yeast", "bread")


def test_chosen_seeds_cover_the_topics_and_start_with_a_favoured_word(vectors):
    assert {TOPIC_OF[word] for word in choosing.telling_seeds(vectors)[:3]} == set(TOPICS)
    assert choosing.telling_seeds(vectors, ["nebula"])[0] == "nebula"


def test_cosines_and_loss(vectors):
    figure = report.cosine_heatmap(vectors, ["Tea", "moon", "tea"])
    assert rows_of(figure) == ["tea", "moon"]
    np.testing.assert_allclose(figure.data[0].z, vectors.cosines(["tea", "moon"]), atol=1e-4)
    assert list(report.loss_curve(vectors).data[0].y) == vectors.loss


@pytest.mark.parametrize(("method", "dimensions"), MAPS)
def test_a_map_colours_by_seed_and_keeps_neighbours_together(vectors, method, dimensions):
    dots = dots_of(report.word_map(vectors, ["tea", "moon"], method=method, dimensions=dimensions))
    assert [set(words_of(trace)) for trace in dots] == [set(TOPICS["tea"]), set(TOPICS["stars"])]
    assert dots[0].marker.color != dots[1].marker.color
    tea, stars = (points_of([trace]) for trace in dots)
    assert tea.shape == (8, dimensions)
    assert pdist(tea).mean() < np.linalg.norm(tea.mean(axis=0) - stars.mean(axis=0)) / 2


def test_a_map_gives_a_word_and_its_forms_one_point():
    words, matrix = inflected_vectors()
    [dots] = dots_of(report.word_map(firth.Vectors(words, matrix), [f"zu{words[0]}"], k=3))
    assert len(words_of(dots)) == 4 and len({words[0], f"{words[0]}ka"} & {*words_of(dots)}) == 1


def test_pca_agrees_with_scikit_learn(vectors):
    dots = dots_of(report.word_map(vectors, dimensions=3))
    rows = vectors.rows(word for trace in dots for word in words_of(trace))
    expected = PCA(3).fit_transform(vectors.unit[rows])
    np.testing.assert_allclose(np.abs(points_of(dots)), np.abs(expected), atol=1e-3)


@pytest.mark.parametrize(("method", "dimensions"), MAPS)
def test_timeline_points_move_and_do_not_jump(vectors, method, dimensions):
    figure = report.map_timeline(vectors, method=method, dimensions=dimensions)
    steps = figure.layout.sliders[0].steps
    assert [step.label for step in steps] == [frame.name for frame in figure.frames] == [*"123456"]
    assert [trace.name for trace in dots_of(figure)] == ["tea", "bread", "star"]
    frames = np.array([points_of(frame.data[3:]) for frame in figure.frames])
    np.testing.assert_array_equal(frames[-1], points_of(dots_of(figure)))
    moves = np.linalg.norm(np.diff(frames, axis=0), axis=2).mean(axis=1)
    assert moves.min() > 0 and moves.max() < pdist(frames[-1]).mean() / 3


def test_the_cosine_timeline_holds_each_epoch(vectors):
    figure = report.cosine_timeline(vectors)
    for frame, matrix in zip(figure.frames, vectors.snapshots.matrices, strict=True):
        expected = firth.Vectors(vectors.words, matrix).cosines(rows_of(figure))
        np.testing.assert_allclose(frame.data[0].z, expected, atol=1e-4)


def test_a_long_training_is_thinned_and_keeps_its_ends():
    snapshots = Snapshots(("a", "b"), np.ones((500, 2, 2), np.float32))
    frames = report.cosine_timeline(firth.Vectors("ab", np.eye(2), snapshots=snapshots)).frames
    assert (len(frames), frames[0].name, frames[-1].name) == (60, "1", "500")


@pytest.mark.parametrize("matrix", [[[1]], [[1], [-1], [2], [3], [-2]], np.eye(2), np.ones((5, 3))])
def test_tiny_and_degenerate_vectors_have_finite_maps(matrix):
    words = tuple("abcde"[: len(matrix)])
    snapshots = Snapshots(words, np.array([matrix] * 2, np.float32))
    tiny = firth.Vectors(words, matrix, snapshots=snapshots)
    for method, dimensions in MAPS:
        for draw in (report.word_map, report.map_timeline):
            points = points_of(dots_of(draw(tiny, method=method, dimensions=dimensions)))
            assert points.shape == (len(words), dimensions) and np.isfinite(points).all()


def test_a_timeline_groups_words_by_its_last_frame_and_not_by_the_blend():
    words = ("tea", "star", "pot", "cup", "moon")
    last = np.array([[1, 0], [0, 1], [1, 0.5], [1, 0.1], [0.1, 1]], np.float32)
    blended = firth.Vectors(
        words,
        last[[1, 0, 2, 3, 4]],
        settings={"watch": ["tea", "star"]},
        snapshots=Snapshots(words, last[None]),
    )
    rows = report.cosine_timeline(blended).layout.yaxis.ticktext
    assert rows == ("tea", "cup", "pot", "star", "moon")
    tea, _ = dots_of(report.map_timeline(blended))
    assert tea.hovertext == ("tea", "cup<br>near tea", "pot<br>near tea")


def test_vectors_of_zeros_alone_have_finite_maps():
    words, zeros = tuple("abcde"), np.zeros((5, 2), np.float32)
    blank = firth.Vectors(words, zeros, snapshots=Snapshots(words, np.array([zeros] * 2)))
    for method, dimensions in MAPS:
        for draw, dots in ((report.word_map, 1), (report.map_timeline, 5)):
            points = points_of(dots_of(draw(blank, method=method, dimensions=dimensions)))
            assert points.shape == (dots, dimensions) and np.isfinite(points).all()


def test_an_unlearned_seed_stands_alone():
    vectors = firth.Vectors(["blank", "up", "down"], [[0, 0], [0, 1], [0, -1]])
    blank, up = dots_of(report.word_map(vectors, ["blank", "up"]))
    assert (list(blank.hovertext), list(up.hovertext)) == (["blank"], ["up", "down<br>near up"])


def test_unlearned_words_are_never_chosen_as_seeds(vectors):
    blanks = [f"blank{letter}" for letter in "abcdefghijklmnopqrst"]
    matrix = np.vstack([np.zeros((len(blanks), vectors.dim)), vectors.matrix])
    padded = firth.Vectors([*blanks, *vectors.words], matrix)
    seeds = [[dots.name for dots in dots_of(report.word_map(each))] for each in (padded, vectors)]
    assert seeds[0] == seeds[1]


def test_bad_arguments_are_refused_by_name(tagger, evaluation, vectors):
    bare = firth.Vectors("ab", np.eye(2))
    for message, call in {
        "'bread'": lambda: report.tag_words(tagger, "bred"),
        "words is": lambda: report.pmi_heatmap(tagger, []),
        "'cake'": lambda: report.tag_accuracy(evaluation, ["cake"]),
        "kettle": lambda: report.word_map(vectors, ["ketle"]),
        "seeds is": lambda: report.word_map(vectors, [1]),
        "pca, tsne": lambda: report.word_map(vectors, method="umap"),
        "dimensions": lambda: report.map_timeline(vectors, dimensions=4),
        "no loss": lambda: report.loss_curve(bare),
        "`watch`": lambda: report.cosine_timeline(bare),
    }.items():
        with pytest.raises(FirthError, match=message):
            call()


@given(st.text("ab<>&$%{}#;'\"\\/ é字0"))
def test_escaped_text_reads_back_and_holds_no_active_sign(text):
    assert html.unescape(escaped(text)) == text
    assert not re.search("[<>$%'\"]", escaped(text))


def test_controls_are_written_out_and_long_labels_are_cut():
    assert escaped("a\nb\u202e\ud800") == r"a\nb\u202e\ud800"
    assert html.unescape(label("<" * 40 + "end", 9)) == "<<<<<…end"
