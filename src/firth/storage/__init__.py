"""firth's one file format, and writes that are whole or not at all."""

from firth.arrays.ragged import pack_strings as pack_strings
from firth.arrays.ragged import unpack_strings as unpack_strings
from firth.storage.atomic import atomic_file as atomic_file
from firth.storage.atomic import atomic_folder as atomic_folder
from firth.storage.atomic import check_output as check_output
from firth.storage.atomic import locked as locked
from firth.storage.format import ANY_WHOLE as ANY_WHOLE
from firth.storage.format import MANIFEST as MANIFEST
from firth.storage.format import Stored as Stored
from firth.storage.format import load as load
from firth.storage.format import narrowed as narrowed
from firth.storage.format import read_header as read_header
from firth.storage.format import save as save
from firth.storage.format import stored_kind as stored_kind
