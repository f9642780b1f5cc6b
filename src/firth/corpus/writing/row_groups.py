"""Join Parquet files of one schema without decoding them, which Polars can't do.

A file is its row groups and then a footer that says where they lie, in Thrift's compact protocol.
The numbers below are those of the fields in the format's `parquet.thrift`.
"""

import io
from collections.abc import Iterable
from typing import Any, BinaryIO

_MAGIC = b"PAR1"
_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _STRUCT = 1, 2, 3, 7, 8, 9, 12
_ROWS, _ROW_GROUPS = 3, 4  # of the file
_CHUNKS, _GROUP_OFFSETS, _ORDINAL = 1, (5,), 7  # of a row group
_CHUNK_OFFSETS, _DETAILS, _PAGE_INDEXES = (2,), 3, (4, 5, 6, 7)  # of a column's chunk
_PAGE_OFFSETS = (9, 10, 11, 14)  # of a chunk's details

Struct = dict[int, list[Any]]
"""Each field's type and value. A list is its items' type and its items. Whole numbers stay in
their zigzag form, which doubles those that are not negative."""


def join_parquet(parts: Iterable[bytes], file: BinaryIO) -> None:
    """The first part's schema and metadata stand for all."""
    whole: Struct = {}
    groups, rows = list[bytes](), 0
    file.write(_MAGIC)
    for part in parts:
        end = len(part) - 8 - int.from_bytes(part[-8:-4], "little")
        footer = _read(io.BytesIO(part[end:]), _STRUCT)
        for group in footer[_ROW_GROUPS][1][1]:
            _move(group, file.tell() - len(_MAGIC))
            _write(packed := io.BytesIO(), _STRUCT, group)  # which takes far less memory
            groups.append(packed.getvalue())
        whole, rows = whole or footer, rows + footer[_ROWS][1]
        file.write(memoryview(part)[len(_MAGIC) : end])
    start = file.tell()
    whole[_ROWS][1], whole[_ROW_GROUPS][1] = rows, (_STRUCT, groups)
    _write(file, _STRUCT, whole)
    file.write((file.tell() - start).to_bytes(4, "little") + _MAGIC)


def _move(group: Struct, by: int) -> None:
    """The indexes of pages hold offsets too, and are optional, so they are left unlisted."""
    group.pop(_ORDINAL, None)
    offsets = [group.get(number) for number in _GROUP_OFFSETS]
    for chunk in group[_CHUNKS][1][1]:
        offsets += [chunk.get(number) for number in _CHUNK_OFFSETS]
        offsets += [chunk[_DETAILS][1].get(number) for number in _PAGE_OFFSETS]
        for number in _PAGE_INDEXES:
            chunk.pop(number, None)
    for field in filter(None, offsets):
        field[1] += 2 * by * bool(field[1])


def _read(source: BinaryIO, kind: int) -> Any:
    if kind == _STRUCT:
        fields, number = Struct(), 0
        while head := source.read(1)[0]:
            number = number + (head >> 4) if head >> 4 else _number(source) // 2
            own = head & 15
            fields[number] = [own, None if own in (_TRUE, _FALSE) else _read(source, own)]
        return fields
    if kind == _LIST:
        size, own = divmod(source.read(1)[0], 16)
        return own, [_read(source, own) for _ in range(_number(source) if size == 15 else size)]
    if kind in (_TRUE, _FALSE, _BYTE, _DOUBLE):
        return source.read(8 if kind == _DOUBLE else 1)
    return source.read(_number(source)) if kind == _BINARY else _number(source)


def _number(source: BinaryIO) -> int:
    byte = source.read(1)[0]
    return byte if byte < 128 else byte - 128 + (_number(source) << 7)


def _write(file: BinaryIO, kind: int, value: Any) -> None:
    if isinstance(value, bytes):
        file.write(_varint(len(value)) * (kind == _BINARY) + value)
    elif kind == _STRUCT:
        last = 0
        for number, (own, field) in value.items():
            is_near = 0 < number - last < 16
            file.write(bytes([(number - last) * 16 * is_near + own]))
            file.write(b"" if is_near else _varint(2 * number))
            if field is not None:
                _write(file, own, field)
            last = number
        file.write(b"\0")
    elif kind == _LIST:
        own, items = value
        size = len(items)
        file.write(bytes([min(size, 15) * 16 + own]) + _varint(size) * (size >= 15))
        for item in items:
            _write(file, own, item)
    else:
        file.write(_varint(value))


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number >> 7)
