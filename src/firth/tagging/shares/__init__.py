"""Each tag's share of a file, from the model's scores as a checked sample corrects them."""
