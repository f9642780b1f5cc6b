"""Awkward texts and tokenisers, for Hypothesis."""

from hypothesis import strategies as st

from firth import Tokenizer

FRAGMENTS = [
    *"ab C xY 12 _ # + ++ $ $$ \\ \\frac \\( \\) < > & ; - ' . = ~".split(),
    *"<b> </b> <p> <br/> <!-- --> <script> </script> &amp; &eacute; &#233; &#x0E; &no;".split(),
    *["<a href='x y'>", " ", " ", " ", "\n", "\t", "\x1c", "\u00a0", "\u200c", "\u00ad", "\u0301"],
    *"é İ ß Σ ﬁ Ａ ｶ ﾞ 中 文 が ก ั ๑ कि 😀 \ufe0f ’ \u2011 \u02bc".split(),
    *"図書館 読み まし た っ ー 我 的 เ ํ า ๆ أ ة ـ َ ﻻ ﹰ ٣ שָׁ".split(),
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=14).map("".join)
tokenizers = st.builds(
    Tokenizer,
    rules=st.sampled_from(["words", "words", "whitespace"]),
    latex=st.booleans(),
    symbols=st.booleans(),
    stop_words=st.sampled_from([frozenset(), frozenset({"ab", "É", "まし", "أة"})]),
    min_letters=st.sampled_from([0, 0, 2]),
    keep_case=st.booleans(),
    keep_hyphens=st.booleans(),
    keep_apostrophes=st.booleans(),
    keep_variants=st.booleans(),
    character_pairs=st.booleans(),
)
