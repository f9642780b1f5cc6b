"""The three methods, each from one counting of the corpus."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from firth.counts.settings import CountSettings
from firth.counts.table import CountTable
from firth.errors import FirthError, warn
from firth.parallel import Pool
from firth.simd import padded
from firth.storage.workspace import Workspace
from firth.vectors import defaults
from firth.vectors.blend import blend
from firth.vectors.glove.fitting import Controls, Fitted, fit_glove
from firth.vectors.glove.model import Model
from firth.vectors.glove.settings import GloveSettings
from firth.vectors.glove.tiles import Layout, Tiles, Weighting, make_tiles
from firth.vectors.glove.watching import Watch
from firth.vectors.marginals import Marginals
from firth.vectors.options import TrainOptions
from firth.vectors.source import Source
from firth.vectors.svd import ppmi_svd, search_width

Trained = tuple[Fitted, dict[str, Any]]
"""The vectors, and the settings that made them."""

# The most matrices of words × dim that the blend holds at once.
_BLEND_MATRICES = 7


@dataclass(frozen=True)
class Run:
    method: str
    dim: int
    source: Source
    options: TrainOptions
    controls: Controls

    def trained(self) -> Trained:
        fitted, used = {"glove": self._glove, "svd": self._svd, "blend": self._blend}[self.method]()
        counted = ("window", "weighting", "subsample")
        return fitted, {name: getattr(self._counting, name) for name in counted} | used

    def _glove(self) -> Trained:
        return self._fit_glove(self._tiles()), vars(self._glove_settings)

    def _svd(self) -> Trained:
        tiles, seed = self._tiles(), self.options.seed
        with Pool(self.controls.threads) as pool, threadpool_limits(1):
            matrix = ppmi_svd(tiles, self._marginals(tiles, pool), self.dim, seed, pool)
        if not matrix.any():
            raise FirthError(
                "No two words stand together more often than by chance, so svd has nothing to "
                "factorise. Bring more text, or use --method glove."
            )
        return Fitted(matrix, [], None), {"dim": self.dim, "seed": seed}

    def _blend(self) -> Trained:
        tiles, draws = self._tiles(), defaults.draws(self._tokens)
        glove = self._fit_glove(tiles)
        with Pool(self.controls.threads) as pool, threadpool_limits(1):
            marginals = self._marginals(tiles, pool)
            matrix = blend(glove.matrix, tiles, marginals, draws, self.options.seed, pool)
        return glove._replace(matrix=matrix), vars(self._glove_settings) | {"refit_pairs": draws}

    def _fit_glove(self, tiles: Tiles) -> Fitted:
        controls = replace(self.controls, workspace=self._workspace)
        return fit_glove(tiles, self.source.vocabulary, self._glove_settings, controls)

    @property
    def _words(self) -> int:
        return len(self.source.vocabulary)

    @property
    def _tokens(self) -> int:
        return self.source.data.tokens

    @cached_property
    def _counting(self) -> CountSettings:
        """The method's way of counting, wherever no option says otherwise."""
        if isinstance(self.source.data, CountTable):
            return self.source.settings
        window, subsample = defaults.PMI_WINDOW, defaults.subsample(self._tokens, self._words)
        if self.method == "glove":
            window, subsample = defaults.GLOVE_WINDOW, 0.0
        return replace(
            self.source.settings,
            window=self.options.window or window,
            weighting=self.options.weighting or "harmonic",
            subsample=subsample if self.options.subsample is None else self.options.subsample,
            seed=self.options.seed,
        )

    @cached_property
    def _glove_settings(self) -> GloveSettings:
        options = self.options
        return GloveSettings(
            dim=self.dim,
            epochs=options.epochs or defaults.epochs(self.method, self._tokens),
            x_max=options.x_max or defaults.x_max(self._tokens),
            alpha=options.alpha,
            learning_rate=options.learning_rate or defaults.LEARNING_RATE,
            schedule=options.schedule,
            early_stop=options.early_stop,
            patience=options.patience,
            seed=options.seed,
        )

    @cached_property
    def _workspace(self) -> Workspace:
        """What the vectors leave for the pairs."""
        sizes = {
            "glove": Model.size(self._words, self.dim),
            "svd": 4 * self._words * (2 * search_width(self.dim) + self.dim),
            "blend": 4 * self._words * _BLEND_MATRICES * padded(self.dim),
        }
        controls, workspace = self.controls, self.controls.workspace
        if controls.anchors:
            workspace = workspace.without(
                controls.anchors.size, "The vectors of --init", "start from a smaller file"
            )
        workspace = workspace.without(
            sizes[self.method],
            f"Vectors of {self.dim} dimensions for {self._words:,} words",
            "shrink them with a lower --dim or a higher --min-count",
        )
        # A run that stops early may be given far more epochs than it will take.
        if controls.watch and self.options.early_stop is None:
            watch = Watch(controls.watch, self.source.vocabulary, self.dim)
            copies = 1 if controls.checkpoint is None else 2
            workspace = workspace.without(
                copies * watch.size(self._glove_settings.epochs),
                "The frames of --watch",
                "keep fewer with a lower --epochs",
            )
        return workspace

    def _tiles(self) -> Tiles:
        workspace, layout = self._workspace, Layout.of(self._words, self.dim)
        if self.method != "glove":
            layout = defaults.wide_layout(self._tokens, self._words)
        glove = self._glove_settings
        weighting = Weighting(self._counting.scale, glove.x_max, glove.alpha)
        with Pool(self.controls.threads) as pool:
            shards = self.source.shards(self._counting)
            return make_tiles(shards, layout, weighting, glove.seed, pool, workspace)

    def _marginals(self, tiles: Tiles, pool: Pool) -> Marginals:
        """Saved counts that were not subsampled are scaled down as if they had been."""
        counts = self.source.vocabulary.counts
        kept = np.ones(len(counts))
        if isinstance(self.source.data, CountTable) and not self._counting.subsample:
            threshold = defaults.subsample(self._tokens, self._words)
            kept = np.sqrt(threshold * counts.sum() / np.maximum(counts, 1)).clip(max=1)
            warn(
                f"These counts were not subsampled, so {self.method} weighs common words down "
                "instead. For its usual vectors, train from the text, or from `firth counts build "
                f"--window {defaults.PMI_WINDOW} --subsample {threshold:g}`."
            )
        return Marginals.of(tiles, kept, self._tokens, pool)
