"""Texts to vectors, by a pretrained sentence encoder. Running one needs the `encoder` extra."""

from firth.encoder.encoder import Encoder as Encoder
from firth.encoder.encoder import TokenVectors as TokenVectors
