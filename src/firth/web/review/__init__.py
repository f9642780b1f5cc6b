"""`firth review`: the page on which a person takes a file from no tags to a checked result."""
