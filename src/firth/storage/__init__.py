"""firth's one file format, and writes that are whole or not at all."""

from firth.storage.atomic import atomic_file, atomic_folder, check_output
from firth.storage.format import (
    ANY_WHOLE,
    MANIFEST,
    Stored,
    load,
    narrowed,
    pack_strings,
    read_header,
    save,
    stored_kind,
    unpack_strings,
)

__all__ = [
    "ANY_WHOLE",
    "MANIFEST",
    "Stored",
    "atomic_file",
    "atomic_folder",
    "check_output",
    "load",
    "narrowed",
    "pack_strings",
    "read_header",
    "save",
    "stored_kind",
    "unpack_strings",
]
