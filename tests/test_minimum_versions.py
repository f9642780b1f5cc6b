"""What older releases of a library got wrong, and so why pyproject.toml asks for later ones."""

from xopen import xopen

import firth


def test_xopen_brings_zstandard(tmp_path):
    with xopen(tmp_path / "text.txt.zst", "wb", threads=0) as file:
        file.write(b"green tea\n")
    assert [each.text for each in firth.read(tmp_path / "text.txt.zst")] == ["green tea"]
