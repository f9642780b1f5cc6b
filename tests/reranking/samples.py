"""A made-up catalogue in which each of the second stage's sources has something to add."""

import random
from string import ascii_lowercase

SUBJECTS, SERIES = 160, 150

_draw = random.Random(0)


def _words(count):
    return ["".join(_draw.choices(ascii_lowercase, k=8)) for _ in range(count)]


WORDS = _words(90)
LABELS = {f"s{number}": name for number, name in enumerate(_words(SUBJECTS + 10))}
_IDS, UNUSED = list(LABELS)[:SUBJECTS], list(LABELS)[SUBJECTS:]
LABELS |= {f"c{number}": f"companion{number}" for number in range(8)}
_SERIES = [(_draw.sample(WORDS, 12), _draw.choice(_IDS)) for _ in range(SERIES)]


def records(count, seed=0):
    """A record has its series' subject, one that it names, and often that one's companion.

    All series draw on the same few words, so only a whole record tells its series. The name is
    part of a compound, which the first stage does not know.
    """
    draw = random.Random(seed)

    def record(number):
        (words, of_series), named = draw.choice(_SERIES), draw.randrange(SUBJECTS)
        text = [*draw.sample(words, 9), draw.choice(WORDS) + LABELS[_IDS[named]]]
        draw.shuffle(text)
        companion = [f"c{named % 8}"] * (draw.random() < 0.9)
        return {
            "id": f"{seed}-{number}",
            "title": " ".join(draw.sample(words, 3)),
            "text": " ".join(text),
            "tags": sorted({of_series, _IDS[named], *companion}),
        }

    return list(map(record, range(count)))
