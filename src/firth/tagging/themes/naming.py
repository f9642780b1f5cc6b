"""A short name for each theme, from the phrases that its documents hold and others lack."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count

import numpy as np

from firth.arrays.ragged import Integers
from firth.features.passages import Texts
from firth.tagging.options import FEWEST_HOLDING
from firth.text import Tokenizer, english_stop_words, markup
from firth.text.tokenizer import plain_spans

# All were set by reading the names on banking's and arxiv's train splits, and on stackoverflow's
# even ids.
_DOCUMENTS, _LETTERS = 150, 300
"""How many of a theme's documents are read, and how far."""
_FULL_TITLE = 30
"""A title of this many letters is read alone: it has the subject, and none of "we present"."""
_MOST_WORDS, _MOST_IN_NAME, _STEM_LETTERS = 3, 4, 5
_PER_WORD = 1.6
"""A phrase says more than a word, so its score is multiplied by this for each further word."""
LIFT = 1.5
"""A telling word is this many times commoner in the theme. A phrase starts and ends with one."""
_SECOND, _ENOUGH = (0.3, 0.5, 0.5), (0.85, 1.2, 1.2)
"""After a phrase of one, two or three words, a second joins the name if it has this share of the
first one's score, unless that is enough."""
# A name neither starts nor ends with a stop word. The usual list needs these changes for that.
_FILLERS = (
    "did does doing given got just like want need know tell use used using way based make vs "
    "b d e n x y aren couldn didn doesn don hadn hasn haven isn ll ve wasn weren wouldn"
)
_NO_FILLERS = "amount back bill call down empty fire interest name off out system top twice up"
# The words of grammar in Chinese and Thai, which stand in every phrase.
_UNSPACED_FILLERS = (
    "的 了 是 在 和 与 與 也 都 就 很 太 有 我 你 他 她 它 我们 我們 这 這 那 "
    "这个 這個 一个 一個 个 個 把 被 对 對 从 從 到 着 过 吗 嗎 呢 吧 啊 "
    "但 但是 而 及 等 还 還 又 再 为 為 于 於 以 之 时 時 "
    "ๆ ที่ ของ และ ใน เป็น มี ได้ ให้ ก็ จะ ว่า กับ แต่ นี้ นี่ คือ มาก เลย แล้ว กัน กว่า นะ คะ ค่ะ ครับ"
)
# Japanese has them in hiragana, and a stem that ends in a small tsu needs its ending.
_JAPANESE_FILLER = re.compile("[ぁ-ゖ]{1,2}|.*っ|ください|ござい|でしょう|として|について|という")
_LONGEST_NON_ANSWER = 20  # in characters
_ONLY_AT_END = ("down", "off", "out", "twice", "up")
_TOKENIZER = Tokenizer(keep_hyphens=True, keep_apostrophes=True)
_OPENS = "\n"  # before a spelling that opens a sentence

Phrase = tuple[str, ...]


class Phrases:
    """The phrases of a sample of each theme's documents. Those of theme -1 are only a contrast."""

    def __init__(self, texts: Texts, themes: Integers) -> None:
        self._held: defaultdict[int, Counter[Phrase]] = defaultdict(Counter)
        self._spellings: defaultdict[Phrase, Counter[str]] = defaultdict(Counter)
        self._sizes, self._read = Counter(themes.tolist()), Counter[int]()
        for theme, size in self._sizes.items():
            for row in np.flatnonzero(themes == theme)[:: -(-size // _DOCUMENTS)].tolist():
                found = dict(_phrases(texts.titles[row], texts.bodies[row]))
                self._held[theme].update(found.keys())
                self._read[theme] += 1
                for phrase, spelling in found.items():
                    self._spellings[phrase][spelling] += 1
        self._everywhere = self._documents(self._sizes)

    def names(self, parts: Iterable[Sequence[int]], taken: Iterable[str] = ()) -> list[str]:
        """For each part, which is some themes, a name that no other has."""
        names, used = [], {_letters(name) for name in taken}
        for part in parts:
            offered = self._offered(self._ranked(part))
            names.append(next(name for name in offered if _letters(name) not in used))
            used.add(_letters(names[-1]))
        return names

    def _documents(self, themes: Iterable[int]) -> dict[Phrase, float]:
        """About how many of these themes' documents hold each phrase."""
        total: defaultdict[Phrase, float] = defaultdict(float)
        for theme in themes:
            for phrase, held in self._held[theme].items():
                total[phrase] += held * self._sizes[theme] / self._read[theme]
        return total

    def _ranked(self, themes: Sequence[int]) -> list[tuple[float, Phrase]]:
        """By F1, were the phrase used to pick out these themes' documents."""
        inside, size = self._documents(themes), sum(self._sizes[theme] for theme in themes)
        others, everywhere = self._sizes.total() - size, self._everywhere

        def is_telling(word: str) -> bool:
            own = inside.get((word,), 0)
            return own * others >= LIFT * (everywhere.get((word,), 0) - own) * size

        scored = [
            (
                2 * held / (size + everywhere[phrase]) * _PER_WORD ** (len(_stems(phrase)) - 1),
                phrase,
            )
            for phrase, held in inside.items()
            if self._spellings[phrase].total() >= FEWEST_HOLDING
            and is_telling(phrase[0])
            and is_telling(phrase[-1])
        ]
        return sorted(scored, key=lambda pair: (-pair[0], pair[1]))

    def _offered(self, ranked: list[tuple[float, Phrase]]) -> Iterator[str]:
        """Names, from the best to ever longer ones."""
        chosen: list[Phrase] = []
        best, kind = (ranked[0][0], len(ranked[0][1]) - 1) if ranked else (0, 0)
        for score, phrase in ranked:
            if any(_stems(own) & _stems(phrase) for own in chosen):
                continue
            is_short = sum(map(len, chosen)) + len(phrase) <= _MOST_IN_NAME
            is_worth_it = is_short and _SECOND[kind] * best <= score and best < _ENOUGH[kind]
            if len(chosen) > 1 or (chosen and not is_worth_it):
                yield self._joined(chosen)
            chosen.append(phrase)
        last = self._joined(chosen) or "theme"
        yield last
        yield from (f"{last} {number}" for number in count(2))

    def _joined(self, phrases: list[Phrase]) -> str:
        """No comma or semicolon joins them, since those part the tags of a cell."""
        return " & ".join(_usual(self._spellings[each]) for each in phrases)


def _usual(spellings: Counter[str]) -> str:
    """A capital that only starts sentences is dropped."""
    inside = (own for own, _ in spellings.most_common() if not own.startswith(_OPENS))
    opening = spellings.most_common(1)[0][0].removeprefix(_OPENS)
    return next(inside, opening[0].lower() + opening[1:] if opening[1:].islower() else opening)


def _phrases(title: str, text: str) -> Iterator[tuple[Phrase, str]]:
    """Each with its spelling. None runs across a sign or a line's end, or holds a bare number."""
    text = "" if len(title) >= _FULL_TITLE else markup.without_html(text)
    plain = f"{markup.without_html(title)}\n{text}"[:_LETTERS]
    plain = markup.blank_latex(plain)
    spans = [s for s in plain_spans(_TOKENIZER, plain) if any(map(str.isalpha, s.word))]
    for first, opening in enumerate(spans):
        phrase: Phrase = ()
        mark = _OPENS * (plain[: opening.start].rstrip(" ")[-1:] in ".?!\n")
        for word, start, end in spans[first : first + _MOST_WORDS]:
            if phrase and plain[spans[first + len(phrase) - 1].end : start] not in ("", " "):
                break
            phrase += (word,)
            if not (is_filler(opening.word) or opening.word in _ONLY_AT_END or is_filler(word)):
                yield phrase, mark + plain[opening.start : end]


@cache
def _fillers() -> frozenset[str]:
    return (
        english_stop_words()
        .union(_FILLERS.split(), _UNSPACED_FILLERS.split())
        .difference(_NO_FILLERS.split())
    )


def is_filler(word: str) -> bool:
    is_listed = word.partition("'")[0] in _fillers() or word.endswith("n't")
    return is_listed or (not word.isascii() and bool(_JAPANESE_FILLER.fullmatch(word)))


def says_nothing(text: str) -> bool:
    """As "No", "Nothing" and "N/A" do, though some theme's documents hold their words."""
    is_short = len(text) <= _LONGEST_NON_ANSWER
    return is_short and all(is_filler(span.word) for span in plain_spans(_TOKENIZER, text))


def _stems(phrase: Phrase) -> set[str]:
    """Roughly, so that no name is "charge & charged", or "top up & top-up"."""
    words = (word.partition("-")[0] for word in phrase if not is_filler(word))
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in words}


def _letters(name: str) -> str:
    """What tells a name from another, so that card_fee is "Card fees"."""
    words = name.casefold().replace("_", " ").replace("&", " ").split()
    return " ".join(sorted(word.removesuffix("s") for word in words))
