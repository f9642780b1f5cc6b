"""GloVe's epochs on an NVIDIA GPU."""
