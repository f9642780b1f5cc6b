"""The ways to train vectors. To add one, write a module here and name it in `choices.Method`.

It needs `check(options)`, which refuses what it can't use before any data is read, and
`train(run)`, which returns a row for each word. `svd` is a short example.

Constants marked "tuned" were tuned on 17 million tokens of English Wikipedia, by every other item
of Google's analogies, WordSim-353 and SimLex-999. How they scale to larger corpora is a guess.
"""
