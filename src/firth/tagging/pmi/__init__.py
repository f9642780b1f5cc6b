"""The reference method: a tag's logit is the sum of its PMI with a document's distinct words."""
