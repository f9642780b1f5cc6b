"""The first step of counting: a corpus becomes a stream of word ids."""
