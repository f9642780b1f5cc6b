"""The servers and pages behind `firth serve` and `firth review`. Needs the `serve` extra."""
