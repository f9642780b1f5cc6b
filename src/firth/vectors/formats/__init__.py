"""Other tools' vector files: word2vec text and binary, GloVe, fastText and the projector."""

from firth.vectors.formats.reading import holds_vectors, read_vectors
from firth.vectors.formats.writing import FORMATS, metadata_path, write_vectors

__all__ = ["FORMATS", "holds_vectors", "metadata_path", "read_vectors", "write_vectors"]
