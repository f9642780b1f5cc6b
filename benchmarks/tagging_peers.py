"""The peers of the tagging benchmark, each as a program: `train` and `suggest` with one of them."""

import argparse
import json
import os
import pickle
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PEERS = {
    "fasttext": "fastText",
    "napkinxc": "TF-IDF + napkinXC",
    "omikuji": "TF-IDF + Omikuji",
    "svc": "TF-IDF + LinearSVC",
}
ONE_LABEL_PEERS = {
    "letters": "TF-IDF of words and letters + LinearSVC",
    "balanced": "the same, balanced",
    "sentences": "sentence-transformers + logistic regression",
}
"""For few_examples.py. They learn each document's first tag."""
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LABEL = "__label__"
SHOWN = 5
_SIGNS = re.compile(r"([.!?,'/()])")


def read(path):
    with Path(path).open("rb") as lines:
        documents = [json.loads(line) for line in lines]
    texts = [f"{document.get('title', '')} {document['text']}" for document in documents]
    return texts, [document["tags"] for document in documents]


def spaced(text):
    """The preparation of fastText's tutorial."""
    return " ".join(_SIGNS.sub(r" \1 ", text.lower()).split())


def train_fasttext(texts, tags, folder, threads):
    import fasttext

    prepared = folder / "train.txt"
    with prepared.open("w", encoding="utf-8") as lines:
        for text, own in zip(texts, tags, strict=True):
            print(*(LABEL + tag for tag in own), spaced(text), file=lines)
    model = fasttext.train_supervised(
        str(prepared), loss="ova", wordNgrams=2, epoch=25, lr=0.5, dim=50, bucket=200_000,
        thread=threads, verbose=0,
    )  # fmt: skip
    model.save_model(str(folder / "model.bin"))
    prepared.unlink()


def suggest_fasttext(texts, folder):
    import fasttext

    model = fasttext.load_model(str(folder / "model.bin"))
    labels, _ = model.predict([spaced(text) for text in texts], k=SHOWN)
    return [[label.removeprefix(LABEL) for label in best] for best in labels]


def train_omikuji(matrix, truth, folder, threads):
    """With its defaults, which are Parabel's. It reads only files."""
    import omikuji

    prepared = folder / "train.txt"
    with prepared.open("w", encoding="ascii") as lines:
        print(*matrix.shape, truth.shape[1], file=lines)
        for row, own in zip(matrix, truth.tolil().rows, strict=True):
            cells = (f"{column}:{value:.5g}" for column, value in _cells(row))
            lines.write(" ".join([",".join(map(str, own)), *cells]) + "\n")
    omikuji.Model.train_on_data(str(prepared), n_threads=threads).save(str(folder / "trees"))
    prepared.unlink()


def suggest_omikuji(matrix, folder, threads):
    import omikuji

    model = omikuji.Model.load(str(folder / "trees"))
    model.init_prediction_thread_pool(threads)
    model.densify_weights()  # as its own command does

    def best(row):
        return [column for column, _ in model.predict(_cells(row), top_k=SHOWN)]

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(best, matrix))


def _cells(row):
    return sorted(zip(row.indices.tolist(), row.data.tolist(), strict=True))


def train_tfidf(peer, texts, tags, folder, threads):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import MultiLabelBinarizer

    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    matrix, names = words.fit_transform(texts), MultiLabelBinarizer(sparse_output=True)
    truth, weights = names.fit_transform(tags), None
    if peer == "napkinxc":
        from napkinxc.models import PLT

        PLT(str(folder / "tree"), threads=threads).fit(matrix, truth.tolil().rows.tolist())
    elif peer == "omikuji":
        train_omikuji(matrix, truth, folder, threads)
    else:
        import numpy as np
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.svm import LinearSVC

        fits = OneVsRestClassifier(LinearSVC(C=0.5), n_jobs=threads).fit(matrix, truth).estimators_
        columns = np.column_stack([fit.coef_[0].astype(np.float32) for fit in fits])
        weights = columns, np.concatenate([fit.intercept_ for fit in fits])
    (folder / "model.pickle").write_bytes(pickle.dumps((words, names.classes_, weights)))


def suggest_tfidf(peer, texts, folder, threads):
    words, names, weights = pickle.loads((folder / "model.pickle").read_bytes())
    matrix = words.transform(texts)
    if peer == "napkinxc":
        from napkinxc.models import PLT

        tree = PLT(str(folder / "tree"), threads=threads)
        tree.load()
        best = tree.predict(matrix, top_k=SHOWN)
    elif peer == "omikuji":
        best = suggest_omikuji(matrix, folder, threads)
    else:
        best = (-(matrix.astype("float32") @ weights[0] + weights[1])).argsort(axis=1)[:, :SHOWN]
    return [names[columns].tolist() for columns in best]


def sentence_vectors(texts, threads):
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    return SentenceTransformer(SENTENCE_MODEL, device="cpu").encode(texts)


def train_one_label(peer, texts, tags, folder, threads):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    if peer == "sentences":
        # Unit vectors need a far weaker penalty than the default.
        model, inputs = LogisticRegression(C=100, max_iter=1000), sentence_vectors(texts, threads)
    else:
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        svc = LinearSVC(class_weight="balanced" if peer == "balanced" else None, random_state=0)
        model, inputs = make_pipeline(make_union(words, letters), svc), texts
    model.fit(inputs, [own[0] for own in tags])
    (folder / "model.pickle").write_bytes(pickle.dumps(model))


def suggest_one_label(peer, texts, folder, threads):
    model = pickle.loads((folder / "model.pickle").read_bytes())
    inputs = sentence_vectors(texts, threads) if peer == "sentences" else texts
    return model.classes_[(-model.decision_function(inputs)).argsort(axis=1)[:, :SHOWN]].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "suggest"])
    parser.add_argument("peer", choices=PEERS | ONE_LABEL_PEERS)
    parser.add_argument("documents", type=Path, help="JSON Lines")
    parser.add_argument("model", type=Path, help="a folder")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    peer, folder, threads = arguments.peer, arguments.model, arguments.threads
    warnings.simplefilter("ignore")
    texts, tags = read(arguments.documents)
    if arguments.action == "train":
        folder.mkdir(exist_ok=True)
        if peer == "fasttext":
            train_fasttext(texts, tags, folder, threads)
        elif peer in ONE_LABEL_PEERS:
            train_one_label(peer, texts, tags, folder, threads)
        else:
            train_tfidf(peer, texts, tags, folder, threads)
        return
    # Omikuji logs to standard output, so the results take a copy of it.
    results = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if peer == "fasttext":
        found = suggest_fasttext(texts, folder)
    elif peer in ONE_LABEL_PEERS:
        found = suggest_one_label(peer, texts, folder, threads)
    else:
        found = suggest_tfidf(peer, texts, folder, threads)
    with results:
        results.writelines(json.dumps(best) + "\n" for best in found)


if __name__ == "__main__":
    main()
