"""`firth review`: a page on which a person tags documents, while a tagger learns from that."""
