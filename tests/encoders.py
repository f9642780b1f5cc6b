"""Tiny encoders, built in a folder as a real one is laid out."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]
TRANSFORMER = {"type": "sentence_transformers.models.Transformer", "path": ""}
POOLING = {"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}


def bag_of_embeddings(folder, vectors, *, length=128, pooling="mean", cased=False, context=0.0):
    """Write a model in which a text's vector is the sum of its words', and return its folder.

    `vectors` maps each word to its vector. Unknown words and the tokens in SPECIAL have zeros,
    unless it names them. With `context`, each token's state also has that much of their sum.
    """
    folder = Path(folder)
    words = list(dict.fromkeys([*SPECIAL, *vectors]))
    zeros = np.zeros(len(next(iter(vectors.values()))))
    table = np.array([vectors.get(word, zeros) for word in words], np.float32)
    write_graph(folder, lookup_graph(table, context))
    word_tokenizer(words, cased).save(str(folder / "tokenizer.json"))
    write_json(folder / "modules.json", [TRANSFORMER, POOLING])
    write_json(folder / "1_Pooling/config.json", {"pooling_mode": pooling})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": length})
    return folder


def word_tokenizer(words, cased=False):
    tokenizer = Tokenizer(models.WordLevel({word: id for id, word in enumerate(words)}, "[UNK]"))
    if not cased:
        tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 1), ("[SEP]", 2)]
    )
    return tokenizer


def lookup_graph(table, context=0.0):
    constants = {"table": table, "axis": np.array([1]), "context": np.array(context, np.float32)}
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "input_ids"], ["rows"]),
            helper.make_node("ReduceSum", ["rows", "axis"], ["total"]),
            helper.make_node("Mul", ["total", "context"], ["shared"]),
            helper.make_node("Add", ["rows", "shared"], ["last_hidden_state"]),
        ],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def read_graph(folder):
    return onnx.load(folder / "onnx/model.onnx")


def write_graph(folder, model, file="onnx/model.onnx"):
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_bytes(model.SerializeToString())


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
