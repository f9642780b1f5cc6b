"""The HTTP API and the explorer page behind `firth serve`. Needs the `serve` extra."""
