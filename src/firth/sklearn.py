"""scikit-learn estimators on raw texts: a classifier, and a transformer to word vectors."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged
from firth.errors import FirthError, check_float
from firth.features.passages import Texts
from firth.options import PathLike
from firth.runtime.parallel import Pool
from firth.runtime.process import require_polars
from firth.tagging import Tagger
from firth.tagging.options import MethodName, ModelOptions
from firth.tagging.ranking import rows_at_once
from firth.tagging.training.setup import opened_vectors, setup_of, train_model
from firth.text import Tokenizer
from firth.vectors import Vectors
from firth.vectors.choices import Method as VectorMethod

__all__ = ["TagClassifier", "TextVectorizer"]

_TEXTS_PER_BATCH = 4_000
_NO_LABEL = "(no label)"
_LEAST = 1e-15


class _OnTexts(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class TagClassifier(ClassifierMixin, _OnTexts):  # type: ignore[misc]
    """A `Tagger` as a classifier. After `fit`, the tagger itself is `tagger_`.

    `y` is one label a text, a matrix of 0/1 or -1/1, or a list of tags (strings) for each text, and
    `predict` answers in the same form. A text with no known word gets each label's share of the
    training texts. `X` is always a list, an array or a column of strings.

    Args:
        threshold: With several labels a text, the score from which `predict` gives one. With two
            classes, the chance above which it gives the second.
        method, vocab_size, vectors, encoder, balance, tokenizer, seed, threads: As in
            `Tagger.train`.

    Raises:
        FirthError: In `fit` and later calls, an argument, `X` or `y` is not valid.

    Example:
        >>> texts, labels = ["steep the leaves", "knead the dough"] * 5, ["tea", "bread"] * 5
        >>> TagClassifier().fit(texts, labels).predict(["sticky dough"]).tolist()
        ['bread']
    """

    def __init__(
        self,
        *,
        method: MethodName = "linear",
        threshold: float = 0.5,
        vocab_size: int | None = None,
        vectors: Vectors | PathLike | None = None,
        encoder: PathLike | None = None,
        balance: bool = False,
        tokenizer: Tokenizer | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.threshold = threshold
        self.vocab_size = vocab_size
        self.vectors = vectors
        self.encoder = encoder
        self.balance = balance
        self.tokenizer = tokenizer
        self.seed = seed
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the labels `y` of the texts `X`, and return this classifier.

        `sample_weight` says how much each text counts beside the others; 0 leaves it out.
        """
        require_polars()
        check_float("threshold", self.threshold, 0, 1)
        given = {name: value for name, value in self.get_params().items() if name != "threshold"}
        setup = setup_of(ModelOptions(**given))
        texts = _texts(X)
        y = list(y) if isinstance(y, Iterator) else y
        form, classes, rows = _labels(y)
        if len(rows) != len(texts) or not texts:
            raise FirthError(
                f"X has {len(texts):,} texts and y has {len(rows):,} rows. "
                "They must be equally many, and at least one."
            )
        names = [str(label) for label in classes]
        # A text with no label teaches what the labels are not, so it gets a tag of its own.
        tags = [[names[column] for column in row] or [_NO_LABEL] for row in rows]
        frame = _frame(texts).with_columns(
            tags=pl.Series(tags), weight=_weights(sample_weight, len(texts))
        )
        batches = frame.filter(pl.col("weight") > 0).iter_slices(_TEXTS_PER_BATCH)
        self.tagger_ = Tagger(self.method, train_model(self.method, batches, setup))
        self.classes_, self._form, self._absent = classes, form, _absent_mark(y, form)
        return self

    def predict(self, X: Any) -> Any:
        """Return the labels of each text of `X`, in the form that `y` had in `fit`."""
        scores, threshold = self.predict_proba(X), check_float("threshold", self.threshold, 0, 1)
        if self._form == "single" and len(self.classes_) == 2:
            return self.classes_[(scores[:, 1] > threshold).astype(np.intp)]
        if self._form == "single":
            return self.classes_[scores.argmax(axis=1)]
        reached = scores >= threshold
        if self._form == "lists":
            return [self.classes_[row].tolist() for row in reached]
        return np.where(reached, 1, self._absent)

    def predict_proba(self, X: Any) -> Doubles:
        """Return texts of `X` × `classes_`. With one label a text, each row adds up to 1."""
        scores = self._scores(X)
        return scores / scores.sum(axis=1, keepdims=True) if self._form == "single" else scores

    def decision_function(self, X: Any) -> Doubles:
        """Return log-odds, texts of `X` × `classes_`; of two exclusive classes, the second's."""
        scores = self._scores(X)
        two = self._form == "single" and len(self.classes_) == 2
        odds: Doubles = np.log(scores[:, 1] / scores[:, 0] if two else scores / (1 - scores))
        return odds

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of `X`, by `sample_weight`, whose labels are exactly those in `y`."""
        predicted = self.predict(X)
        if self._form != "lists":
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        right = [set(ours) == set(true) for ours, true in zip(predicted, y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _scores(self, X: Any) -> Doubles:
        check_is_fitted(self)
        model = self.tagger_._model
        columns = model.tags.columns_of(str(label) for label in self.classes_)
        shares, learned = model.tags.shares[columns], columns.clip(0)

        def score(run: list[str]) -> Doubles:
            asked = Ragged.of_lengths([len(columns)] * len(run), np.tile(learned, len(run)))
            ranking = model.rank(Texts([""] * len(run), run), 1, asked)
            scores = np.where(ranking.known[:, None], ranking.asked.reshape(len(run), -1), shares)
            return np.asarray((scores * (columns >= 0)).clip(_LEAST, 1 - _LEAST))

        # Lists and not frames, so that a forked worker can predict.
        texts, size = _texts(X), rows_at_once(len(columns))
        with Pool(self.threads) as pool:
            parts = pool.run(score, (texts[at : at + size] for at in range(0, len(texts), size)))
        scores: Doubles = np.concatenate([np.empty((0, len(columns))), *parts])
        return scores


class TextVectorizer(TransformerMixin, _OnTexts):  # type: ignore[misc]
    """Turns each text into one unit vector; zeros where no word is known.

    Args:
        vectors: Word vectors or their file. With none, `fit` trains them. They become `vectors_`.
        method, dim, min_count, seed, threads: As in `Vectors.train`.

    Raises:
        FirthError: In `fit` and later calls, an argument is not valid, or `X` is not texts.

    Example:
        >>> TextVectorizer(dim=2).fit_transform(["hot tea", "cold stone"] * 5).shape
        (10, 2)
    """

    def __init__(
        self,
        vectors: Vectors | PathLike | None = None,
        *,
        method: VectorMethod = "blend",
        dim: int = 100,
        min_count: int = 2,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.vectors = vectors
        self.method = method
        self.dim = dim
        self.min_count = min_count
        self.seed = seed
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train word vectors on the texts `X` unless given, and return self. `y` is ignored."""
        if self.vectors is not None:
            self.vectors_ = opened_vectors(self.vectors)
        else:
            self.vectors_ = Vectors.train(
                _texts(X),
                method=self.method,
                dim=self.dim,
                min_count=self.min_count,
                seed=self.seed,
                threads=self.threads,
            )
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return a row for each text of `X`."""
        check_is_fitted(self)
        return self.vectors_.embed(_texts(X))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return a name for each column of `transform`. `input_features` is ignored."""
        check_is_fitted(self)
        return np.array([f"textvectorizer{at}" for at in range(self.vectors_.dim)], object)


def _texts(X: Any) -> list[str]:
    """The strings of a list, an array, a series, or a table of one column."""
    if len(getattr(X, "shape", ())) == 2:
        if X.shape[1] != 1 or issparse(X):
            raise FirthError(f"X has {X.shape[1]:,} columns; it must be one column of raw texts.")
        X = np.asarray(X, object)[:, 0]
    if isinstance(X, str | Mapping) or not isinstance(X, Iterable):
        raise FirthError(f"X is one {type(X).__name__}; it must be a list of texts.")
    texts = list(X)
    for at, text in enumerate(texts):
        if not isinstance(text, str):
            raise FirthError(f"X[{at}] is {text!r}; it must be a string.")
    return [text.encode(errors="replace").decode() for text in texts]


def _frame(texts: list[str]) -> pl.DataFrame:
    return pl.DataFrame({"title": [""] * len(texts), "text": texts}, {"title": str, "text": str})


def _weights(sample_weight: Any, size: int) -> pl.Series:
    try:
        weights = np.asarray(1 if sample_weight is None else sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise FirthError(f"sample_weight must be numbers, but {error}.") from error
    if weights.shape not in ((), (size,)):
        raise FirthError(
            f"sample_weight has the shape {weights.shape}; it must have one number for each of "
            f"the {size:,} texts."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise FirthError("sample_weight must be finite numbers from 0 up, and not all 0.")
    return pl.Series(np.broadcast_to(weights / weights.max(), size).astype(np.float32))


def _labels(y: Any) -> tuple[str, NDArray[Any], list[list[int]]]:
    """The form that `y` has, its classes, and each text's classes by position."""
    if isinstance(y, str | Mapping) or not isinstance(y, Iterable):
        raise FirthError(f"y is {y!r:.40}; it must hold each text's label or labels.")
    try:
        return _parsed_labels(y)
    except FirthError:
        raise
    except (TypeError, ValueError) as error:
        raise FirthError(
            "y must be labels of one type with none missing, a 0/1 matrix, or lists of strings. "
            f"scikit-learn says: {error}"
        ) from error


def _parsed_labels(y: Any) -> tuple[str, NDArray[Any], list[list[int]]]:
    if _is_tag_lists(y):
        binarizer = MultiLabelBinarizer(sparse_output=True)
        form, marks = "lists", csr_array(binarizer.fit_transform(list(y)))
        classes = binarizer.classes_
    elif (kind := type_of_target(y)) == "multilabel-indicator":
        form, marks = "matrix", csr_array(check_array(y, accept_sparse=True)) > 0
        classes = np.arange(marks.shape[1])
    elif kind in ("binary", "multiclass"):
        classes, positions = np.unique(column_or_1d(y), return_inverse=True)
        return "single", classes, positions[:, None].tolist()
    else:
        raise FirthError(f"y is {kind}; it must be labels, a 0/1 matrix, or lists of strings.")
    return form, classes, [row.tolist() for row in np.split(marks.indices, marks.indptr[1:-1])]


def _absent_mark(y: Any, form: str) -> int:
    """What a matrix has where a text lacks a label: 0, or -1."""
    return min(int(check_array(y, accept_sparse=True).min()), 0) if form == "matrix" else 0


def _is_tag_lists(y: Any) -> bool:
    if len(getattr(y, "shape", ())) == 2:
        return False
    return all(isinstance(row, Iterable) and not isinstance(row, str) for row in y) and all(
        isinstance(tag, str) for row in y for tag in row
    )
