"""Token ids to token states, by an ONNX graph that is checked before it runs."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from firth.arrays.dense import Floats, Longs
from firth.encoder.faults import Lacking, fault, reading, unsupported
from firth.encoder.files import Files

# In order of preference: the 8-bit graphs that suit any processor, then the plain one.
_FILES = [
    f"{folder}model{variant}.onnx"
    for variant in ("_quantized", "_quint8_avx2", "_uint8", "")
    for folder in ("onnx/", "")
]
_MOST_BYTES = 2**31 - 1  # protobuf's limit
_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}
_INPUT_TYPES: dict[str, type[np.integer]] = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}
_OUTPUTS = ("last_hidden_state", "token_embeddings")


def graph_file(files: Files) -> str:
    """The one that is preferred, or else the only one, whatever its name."""
    graphs = [file for file in _FILES if file in files][:1] or files.graphs()
    if not graphs:
        raise fault(
            files.name,
            "has no model.onnx or other ONNX graph, at its top or in onnx/. "
            "Choose a model that has, or export this one as docs/encoder.md shows.",
            Lacking,
        )
    if len(graphs) > 1:
        raise fault(
            files.name,
            f"has several graphs ({', '.join(graphs)}). Give a folder that holds only one of them.",
        )
    file = graphs[0]
    if sum(files.size(file + ending) or 0 for ending in ("", "_data", ".data")) > _MOST_BYTES:
        raise unsupported(files.name, "is over 2 GB, too large to keep in a tagger")
    return file


class Graph:
    def __init__(self, name: str, graph: bytes) -> None:
        # ONNX Runtime otherwise reports its use over the network, starting at its import.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the caller's own, so no pool is made
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        # It would take bytes that look like its own format for that, which is not checked here.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        with reading(name, "graph"):
            if names_a_file(graph):
                raise fault(
                    name,
                    "has a graph that names other files, which firth does not read. "
                    "Save it as one file, as docs/encoder.md shows.",
                )
            self._session = onnxruntime.InferenceSession(
                graph,
                options,
                providers=["CPUExecutionProvider"],
                enable_fallback=False,
                read_config_from_model=False,
            )
        self._name = name
        self._inputs = self._input_types()
        self._output = self._output_name()

    def states(self, ids: Longs) -> Floats:
        """A row for each token of one window.

        An 8-bit graph scales its numbers by the largest in the batch, so in a batch of several
        windows each would change the others' states.
        """
        batch = ids[None]
        values = {
            "input_ids": batch,
            "attention_mask": np.ones_like(batch),
            "token_type_ids": np.zeros_like(batch),
        }
        feed = {name: values[name].astype(dtype) for name, dtype in self._inputs.items()}
        with reading(self._name, "graph"):
            states = np.asarray(self._session.run([self._output], feed)[0], np.float32)
            if not np.isfinite(states).all():
                raise ValueError("its output is not finite")
        if states.shape[:-1] != batch.shape or not states.size:
            raise unsupported(self._name, "does not give a vector for each token")
        return np.asarray(states[0])

    def _input_types(self) -> dict[str, type[np.integer]]:
        inputs = {value.name: value.type for value in self._session.get_inputs()}
        for name, kind in inputs.items():
            if name not in _INPUTS or kind not in _INPUT_TYPES:
                raise unsupported(self._name, f"needs the input {name}, as a {kind}")
        if "input_ids" not in inputs:
            raise unsupported(self._name, "takes no input_ids")
        return {name: _INPUT_TYPES[kind] for name, kind in inputs.items()}

    def _output_name(self) -> str:
        names: list[str] = [value.name for value in self._session.get_outputs()]
        name = next((name for name in _OUTPUTS if name in names), names[0])
        if "logits" in name:
            raise unsupported(self._name, "gives scores, as a decoder or a cross-encoder does")
        return name


# The `onnx` package takes most of a second to import, so protobuf reads the graph here, with only
# the fields of onnx.proto that lead to a tensor or a node. A test holds them to that package.
FIELDS: dict[str, dict[int, str]] = {
    "ModelProto": {7: "GraphProto", 20: "TrainingInfoProto", 25: "FunctionProto"},
    "TrainingInfoProto": {1: "GraphProto", 2: "GraphProto"},
    "FunctionProto": {7: "NodeProto", 11: "AttributeProto"},
    "GraphProto": {1: "NodeProto", 5: "TensorProto", 15: "SparseTensorProto"},
    "NodeProto": {4: "op_type", 5: "AttributeProto"},
    "AttributeProto": {
        5: "TensorProto",
        6: "GraphProto",
        10: "TensorProto",
        11: "GraphProto",
        22: "SparseTensorProto",
        23: "SparseTensorProto",
    },
    "SparseTensorProto": {1: "TensorProto", 2: "TensorProto"},
    "TensorProto": {13: "external_data", 14: "data_location"},
}
"""For each message, its fields by number: the message that each holds, or else its own name."""


def names_a_file(graph: bytes) -> bool:
    """Whether ONNX Runtime would read another file: a tensor's values, or a compiled node."""
    return any(
        name == "external_data"
        or (name == "data_location" and value != 0)
        or (name == "op_type" and value == b"EPContext")
        for name, value in _leaves(_model_class().FromString(graph))
    )


def _leaves(message: Any) -> Iterator[tuple[str, Any]]:
    for field, values in message.ListFields():
        for value in values:
            if field.message_type is None:
                yield field.name, value
            else:
                yield from _leaves(value)


@cache
def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory

    field_class = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="outline.proto")
    for name, fields in FIELDS.items():
        message = file.message_type.add(name=name)
        for number, held in fields.items():
            # Repeated, so that a field which is written twice is seen twice.
            field = message.field.add(number=number, label=field_class.LABEL_REPEATED)
            if held in FIELDS:
                field.name, field.type_name = f"field_{number}", held
            else:
                field.name = held
                whole = held == "data_location"
                field.type = field_class.TYPE_INT64 if whole else field_class.TYPE_BYTES
    return message_factory.GetMessages([file])["ModelProto"]
