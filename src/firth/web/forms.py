"""URL-encoded forms, decoded several times faster than by urllib."""

import re
from binascii import a2b_qp

from starlette.exceptions import HTTPException

MOST_FIELDS = 100
_MOST_STRAYS = 1_000
_STRAY_PERCENT = re.compile(rb"%(?![0-9A-Fa-f]{2})")
_AS_QUOTED_PRINTABLE = bytes.maketrans(b"+%", b" =")


def parse_form(body: bytes) -> dict[str, str]:
    """The last value of each field. Bytes that are not UTF-8 become U+FFFD."""
    fields = body.split(b"&", MOST_FIELDS)
    if len(fields) > MOST_FIELDS:
        raise HTTPException(400, f"The form has over {MOST_FIELDS} fields. Is the text encoded?")
    pairs = (field.partition(b"=") for field in fields if field)
    return {_decoded(name): _decoded(value) for name, _, value in pairs}


def _decoded(quoted: bytes) -> str:
    """Quoted-printable is percent-encoding with another sign, and its decoder is written in C."""
    regular, strays = _STRAY_PERCENT.subn(b"%25", quoted, _MOST_STRAYS + 1)
    if strays > _MOST_STRAYS:  # mending millions would hold up every other request
        raise HTTPException(400, "The form is not URL-encoded. Send each % sign as %25.")
    printable = regular.replace(b"=", b"%3D").translate(_AS_QUOTED_PRINTABLE)
    return a2b_qp(printable).decode(errors="replace")
