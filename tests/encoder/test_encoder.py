"""The encoder alone, on tiny models whose right vectors can be worked out by hand."""

import pickle
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

from encoders import POOLING, TRANSFORMER, bag_of_embeddings, read_graph, write_graph, write_json
from firth import FirthError, storage
from firth.encoder import Encoder
from firth.encoder.graph import FIELDS
from firth.encoder.settings import MOST_TOKENS

A, B, C, MARK = np.eye(4)
WORDS = {"a": A, "b": 2 * B, "c": 3 * C, "query": MARK}


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.fixture
def folder(tmp_path):
    return bag_of_embeddings(tmp_path / "tiny", WORDS)


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ("mean", 2 * A + 2 * B + 3 * MARK),
        ("mean_sqrt_len_tokens", 2 * A + 2 * B + 3 * MARK),
        ("weightedmean", (2 + 3) * A + 4 * 2 * B + (1 + 5 * 2) * MARK),
        ("max", A + 2 * B + 2 * MARK),
        ("cls", MARK),
        ("lasttoken", MARK),
    ],
)
def test_it_pools_as_the_model_says(tmp_path, pooling, expected):
    marks = {"[CLS]": MARK, "[SEP]": 2 * MARK}
    encoder = Encoder.open(bag_of_embeddings(tmp_path, WORDS | marks, pooling=pooling))
    assert encoder.vectors(["a A b"])[0] == pytest.approx(unit(expected), abs=1e-6)
    assert encoder.tokens("a A b").vectors.sum(axis=0) == pytest.approx(unit(expected), abs=1e-6)


def test_where_one_token_is_pooled_each_word_gets_what_it_brought_to_that_one(tmp_path):
    encoder = Encoder.open(bag_of_embeddings(tmp_path, WORDS, pooling="cls", context=1))
    starts, ends, rows = encoder.tokens("a c")
    assert starts[ends > 0].tolist() == [0, 2]
    assert rows[ends > 0] == pytest.approx(np.array([A, 3 * C]) / 10**0.5, abs=1e-6)


def test_a_prefix_is_added_and_pooled_only_if_the_model_says_so(folder):
    prompts = {"prompts": {"query": "query: ", "passage": "passage: "}}
    write_json(folder / "config_sentence_transformers.json", prompts)
    encoder = Encoder.open(folder)
    assert encoder.vectors(["a"])[0] == pytest.approx(unit(A + MARK))
    assert encoder.tokens("a").ends.tolist() == [0, 0, 0, 1, 0]
    write_json(folder / "1_Pooling/config.json", {"include_prompt": False})
    assert Encoder.open(folder).vectors(["a"])[0] == pytest.approx(A)


def test_a_prefix_that_only_the_card_states_is_found(folder):
    (folder / "README.md").write_text('Each text starts with "query: " or "passage: ".')
    assert Encoder.open(folder).vectors(["a"])[0] == pytest.approx(unit(A + MARK))


@pytest.mark.parametrize("words", [30, 3 * MOST_TOKENS, 100_000])
def test_the_end_of_a_long_text_counts_as_much_as_its_start(tmp_path, words):
    encoder = Encoder.open(bag_of_embeddings(tmp_path, WORDS, length=12))
    text = "a " * words + "query " * words
    first, _, _, last = encoder.vectors([text])[0]
    assert min(first, last) > 0.25
    assert len(encoder.tokens(text).starts) <= MOST_TOKENS


@pytest.mark.parametrize("stated", [{}, {"max_seq_length": 514}])
def test_positions_that_a_model_cannot_use_are_not_counted(folder, stated):
    write_json(folder / "config.json", {"max_position_embeddings": 514})
    write_json(folder / "sentence_bert_config.json", stated)
    assert Encoder.open(folder).contents()[0]["encoder"]["length"] == 512


def test_a_lone_graph_may_have_any_name(folder):
    graph = (folder / "onnx/model.onnx").rename(folder / "model_optimized.onnx")
    assert Encoder.open(folder).vectors(["a"])[0] == pytest.approx(A)
    (folder / "onnx/other.onnx").write_bytes(graph.read_bytes())
    with pytest.raises(FirthError, match=r"several graphs \(model_optimized.onnx, onnx/other.onnx"):
        Encoder.open(folder)


def test_a_text_with_no_token_gets_zeros(folder):
    assert not Encoder.open(folder).vectors(["", " \n"]).any()


def test_it_needs_its_folder_no_more_once_stored_or_pickled(folder, tmp_path):
    encoder = Encoder.open(folder)
    storage.save(tmp_path / "stored", "tagger", *encoder.contents())
    folder.rename(tmp_path / "gone")
    restored = Encoder.restore(storage.load(tmp_path / "stored", "tagger"))
    for other in (restored, pickle.loads(pickle.dumps(encoder))):
        assert np.array_equal(other.vectors(["a b"]), encoder.vectors(["a b"]))


def with_external_table(folder):
    model = read_graph(folder)
    onnx.save(model, folder / "onnx/model.onnx", save_as_external_data=True, size_threshold=0)


def with_input(folder):
    model = read_graph(folder)
    model.graph.input.append(helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, [1]))
    write_graph(folder, model)


def writing(file, value):
    return lambda folder: write_json(folder / file, value)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "onnx/model.onnx").unlink(), "has no model.onnx"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (writing("onnx/model.onnx", "not a graph"), "damaged or unsupported graph"),
        (writing("tokenizer.json", {}), "damaged or unsupported tokenizer"),
        (writing("config.json", {"architectures": ["BertForTokenClassification"]}), "classifier"),
        (writing("config.json", {"image_size": 224}), "image model"),
        (writing("1_Pooling/config.json", {"pooling_mode": ["cls", "max"]}), "pools by cls and"),
        (writing("modules.json", [TRANSFORMER, POOLING, {"type": "x.Dense"}]), "Dense module"),
        (with_external_table, "names other files"),
        (with_input, "needs the input pixels"),
    ],
)  # fmt: skip
def test_an_unsupported_model_gets_one_line(folder, spoil, message):
    spoil(folder)
    with pytest.raises(FirthError, match=message) as raised:
        Encoder.open(folder)
    assert "\n" not in str(raised.value)


def test_a_stored_graph_that_names_a_file_is_refused(folder, tmp_path):
    settings, tensors = Encoder.open(folder).contents()
    with_external_table(folder)
    tensors["encoder.graph"] = np.fromfile(folder / "onnx/model.onnx", np.uint8)
    storage.save(tmp_path / "stored", "tagger", settings, tensors)
    with pytest.raises(FirthError, match="names other files"):
        Encoder.restore(storage.load(tmp_path / "stored", "tagger"))


def test_the_search_for_files_follows_every_field_that_can_lead_to_a_tensor():
    leads = {"TensorProto"}
    messages = onnx.ModelProto.DESCRIPTOR.file.message_types_by_name
    for _ in messages:
        leads |= {
            name
            for name, message in messages.items()
            if any(f.message_type and f.message_type.name in leads for f in message.fields)
        }
    for name in leads:
        held = {f.number: f.message_type.name for f in messages[name].fields if f.message_type}
        wanted = {number: kind for number, kind in held.items() if kind in leads}
        ours = FIELDS[name]
        assert {number: kind for number, kind in ours.items() if kind in leads} == wanted
        for number in ours.keys() - wanted.keys():
            assert messages[name].fields_by_number[number].name == ours[number]


def test_a_model_that_states_no_pooling_is_taken_with_a_warning(folder):
    (folder / "modules.json").unlink()
    with pytest.warns(match="mean pooling is assumed"):
        assert Encoder.open(folder).vectors(["a b"])[0] == pytest.approx(unit(A + 2 * B))


@pytest.mark.parametrize("name", ["./no/such/folder", "two words", "", 5])
def test_what_is_neither_a_folder_nor_a_name_is_refused(name):
    with pytest.raises(FirthError, match="Hugging Face name"):
        Encoder.open(name)


def test_offline_a_model_that_is_not_cached_gets_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(FirthError, match="is not in the cache, and Hugging Face cannot be reached"):
        Encoder.open("example/not-cached")


def test_without_the_extra_it_says_what_to_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(FirthError, match=r"\[encoder\]"):
        Encoder.open(folder)
