"""Find whether an ONNX graph names another file, which ONNX Runtime would then read.

The `onnx` package takes most of a second to import, so protobuf reads the graph here, with only
the fields of onnx.proto that lead to a tensor or a node. A test holds them to that package.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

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
    """Whether a tensor is stored outside the graph, or a node stands for a compiled file."""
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
