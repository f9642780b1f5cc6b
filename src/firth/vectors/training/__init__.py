"""Training vectors. `train` has the steps, and `blend`, `glove` and `svd` are the methods.

To add a method, write a module here and name it in `choices.Method`. It needs `check(options)`,
which refuses what it can't use before any data is read; `values_per_word(dim)`, the most 4-byte
values that it holds for a word; and `train(run)`, which returns a row for each word. `svd` is a
short example.

Constants marked "tuned" were tuned on 17 million tokens of English Wikipedia, by every other item
of the test sets in docs/performance.md. `benchmarks/blend.py` tries those of `blend` on 2 and 63
million too. The spelling step was also held to the nearest words in 8,000 arXiv abstracts.
"""
