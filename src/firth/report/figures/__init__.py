"""The Plotly figures, each drawn from a model or an evaluation."""
