"""Token ids to token states, by an ONNX graph."""

import os

import numpy as np
from numpy.typing import NDArray

from firth.encoder.faults import fault, reading, unsupported
from firth.encoder.files import Files
from firth.encoder.pooling import Matrix
from firth.encoder.references import names_a_file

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
    file = next((file for file in _FILES if file in files), None)
    if file is None:
        raise fault(
            files.name,
            "has no model.onnx or onnx/model.onnx. "
            "Choose a model that has, or export this one as docs/encoder.md shows.",
        )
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

    def states(self, ids: NDArray[np.int64]) -> Matrix:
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
