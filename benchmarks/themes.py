"""Themes found with no tags, against the tags that people gave; and what finding them costs.

    python benchmarks/themes.py DATA [--only banking cost] [--tools firth LDA] [--seeds 3]

A cell is the accuracy under the best one-to-one matching, and the NMI, as means over the seeds.
firth's themes are the first suggestions of the finished tagger.
"""

import argparse
import tempfile
from collections import defaultdict
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

import tagging_sets as sets
from harness import firth, measure, table, unpacked

ENCODER = "Xenova/all-MiniLM-L6-v2"
LDA_ROUNDS = 500
ARXIV_CATEGORIES = 20


def by_first_tag(documents):
    groups = defaultdict(list)
    for document in documents:
        groups[document["tags"][0]].append(document)
    return groups


def document_sets(data, scratch):
    def read(name):
        return list(sets.documents(unpacked(data, name, scratch)))

    titles = read("themes/stackoverflow.jsonl")
    odd = by_first_tag(each for each in titles if int(each["id"]) % 2).values()
    papers = sorted(by_first_tag(read("tagging/arxiv-test.jsonl")).values(), key=len)
    return {
        "banking": read("tagging/banking-test.jsonl"),
        "stackoverflow": titles,
        "skewed": [each for rank, own in enumerate(odd, 1) for each in own[: len(own) // rank]],
        "arxiv": [each for own in papers[-ARXIV_CATEGORIES:] for each in own],
    }


def text_of(document):
    return f"{document['title']}\n{document['text']}" if document["title"] else document["text"]


def own(documents, count, seed, **options):
    from firth import Document, Tagger

    untagged = [Document(id=d["id"], title=d["title"], text=d["text"]) for d in documents]
    tagger = Tagger.discover(untagged, themes=count, seed=seed, **options)
    return [found[0].tag if found else "" for _, found in tagger.suggest_many(untagged, k=1)]


def with_encoder(documents, count, seed):
    return own(documents, count, seed, encoder=ENCODER)


def k_means(documents, count, seed):
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    counter = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True)
    matrix = counter.fit_transform(map(text_of, documents))
    return KMeans(count, n_init=5, random_state=seed).fit_predict(matrix)


def lda(documents, count, seed):
    import tomotopy
    from sklearn.feature_extraction.text import CountVectorizer

    words_of = CountVectorizer(stop_words="english").build_analyzer()
    model = tomotopy.LDAModel(k=count, seed=seed)
    for document in documents:
        model.add_doc(words_of(text_of(document)) or ["none"])
    model.train(LDA_ROUNDS, workers=1)
    return [np.argmax(each.get_topic_dist()) for each in model.docs]


@cache
def encoded(texts):
    from firth.encoder import Encoder

    return Encoder.open(ENCODER).vectors(texts)


def bertopic(documents, count, seed):
    """With its default settings, on firth's vectors. Each outlier goes to the nearest topic."""
    from bertopic import BERTopic
    from umap import UMAP

    texts = list(map(text_of, documents))
    vectors = encoded(tuple(texts))
    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
    model = BERTopic(umap_model=umap, language=None)
    topics, _ = model.fit_transform(texts, vectors)
    return model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)


# Each tool, and whether it is told the number.
TOOLS = {
    "LDA": (lda, True),
    "k-means": (k_means, True),
    "firth": (own, True),
    "firth-untold": (own, False),
    "encoder": (with_encoder, True),
    "encoder-untold": (with_encoder, False),
    "BERTopic": (bertopic, False),
}


def judged(documents, tool, seeds):
    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics

    def accuracy(found):
        shared = metrics.cluster.contingency_matrix(true, found)
        return shared[linear_sum_assignment(-shared)].sum() / len(true)

    (find, is_told), true = TOOLS[tool], [each["tags"][0] for each in documents]
    runs = [find(documents, len(set(true)) if is_told else None, seed) for seed in range(seeds)]
    nmi = np.mean([metrics.normalized_mutual_info_score(true, run) for run in runs])
    agreement = [metrics.adjusted_rand_score(*pair) for pair in combinations(runs, 2)]
    sizes, true_sizes = (np.unique_counts(each).counts for each in (runs[0], true))
    return [
        f"{np.mean([accuracy(run) for run in runs]):.3f} / {nmi:.3f}",
        f"{np.mean(agreement):.3f}" if agreement else "",
        len(sizes),
        f"{sizes.max() / np.median(sizes):.1f} ({true_sizes.max() / np.median(true_sizes):.1f})",
    ]


def cost(data, scratch):
    tagged, _ = sets.splits(data, "mathse", scratch)
    tenth = sets.sample(tagged, 10_000, scratch / "tenth.jsonl")
    model, untagged = ["-o", scratch / "model.firth"], ["--tag-field", "none"]
    measure(
        firth("tags", "discover", sets.sample(tenth, 500, scratch / "few.jsonl"), *untagged, *model)
    )
    for name, command in {
        "tags train": ["train", tagged],
        "tags discover": ["discover", tagged, *untagged, "--memory", "2GB"],
        "tags discover, a tenth": ["discover", tenth, *untagged],
    }.items():
        run = measure(firth("tags", *command, *model))
        yield name, *(f"{x:.0f}" for x in (run.seconds, run.processor_seconds, run.peak_mb))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not options.only or "cost" in options.only:  # first, while this process is small
            table(["mathse", "s", "CPU s", "peak MB"], list(cost(options.data, scratch)))
        for name, documents in document_sets(options.data, scratch).items():
            if not options.only or name in options.only:
                headers = [name, "accuracy / NMI", "agreement", "themes", "largest / median (true)"]
                rows = [[tool, *judged(documents, tool, options.seeds)] for tool in options.tools]
                table(headers, rows)


if __name__ == "__main__":
    main()
