"""A small made-up corpus whose tags follow from its words."""

import json
import random

TOPICS = {
    "tea": ["steep", "leaves", "kettle", "oolong", "teapot", "infusion"],
    "bread": ["knead", "dough", "yeast", "crust", "flour", "loaf"],
    "beer": ["hops", "malt", "ferment", "lager", "barley", "keg"],
    "fish": ["salmon", "fillet", "scales", "trout", "cod", "bones"],
}
FILLER = ["question", "kitchen", "help", "today", "recipe", "best", "way", "hot", "the", "of"]


def make_documents(count, seed=0, tags=tuple(TOPICS)):
    draw = random.Random(seed)
    documents = []
    for number in range(count):
        # Earlier tags are commoner, and a third of the documents draw twice.
        weights = range(len(tags), 0, -1)
        chosen = sorted(set(draw.choices(tags, weights, k=draw.choice([1, 1, 2]))))
        words = [word for tag in chosen for word in draw.sample(TOPICS[tag], 3)]
        words += draw.choices(FILLER, k=4)
        # A stray word lets every word meet every tag, as common words do in real text.
        words.append(draw.choice(TOPICS[draw.choice(tags)]))
        draw.shuffle(words)
        title, text = " ".join(words[:2]), " ".join(words[2:])
        documents.append({"id": f"{seed}-{number}", "title": title, "text": text, "tags": chosen})
    return documents


def write_jsonl(path, documents):
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


def labelled(*rows):
    """Documents from (text, tags joined by spaces)."""
    return [{"text": text, "tags": tags.split()} for text, tags in rows]


def overlapping(count, seed, several=False, topics=8):
    """Neighbouring topics share words, so that a tagger is often unsure."""
    draw = random.Random(seed)

    def document():
        tags = draw.sample(range(topics), 1 + (several and draw.random() < 0.5))
        words = (
            f"w{6 * draw.choice(tags) + draw.randrange(20)}" for _ in range(draw.randint(3, 9))
        )
        return {"text": " ".join(words), "tags": list(map(str, tags))}

    return [document() for _ in range(count)]
