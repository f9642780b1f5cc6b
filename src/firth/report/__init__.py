"""Plotly figures of taggers, counts and vectors, and the HTML report that gathers them."""

from firth.report.accuracy import (
    calibration,
    confusions,
    precision_recall,
    tag_accuracy,
    threshold_curves,
)
from firth.report.ratios import probability_ratios
from firth.report.style import DARK
from firth.report.tags import pmi_heatmap, tag_words
from firth.report.timeline import cosine_timeline, map_timeline
from firth.report.vectors import cosine_heatmap, loss_curve, word_map
from firth.report.writing import write_report

__all__ = [
    "DARK",
    "calibration",
    "confusions",
    "cosine_heatmap",
    "cosine_timeline",
    "loss_curve",
    "map_timeline",
    "pmi_heatmap",
    "precision_recall",
    "probability_ratios",
    "tag_accuracy",
    "tag_words",
    "threshold_curves",
    "word_map",
    "write_report",
]
