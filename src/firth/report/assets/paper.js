// Pictures of the figures for printing.
//
// A browser doesn't say how wide its paper is, and it leaves WebGL blank. So each figure keeps a
// light picture, which scales to any paper. Those that are missing are made as the print begins.

const PAPER_PIXELS = { half: 520, whole: 1050 };

/** `figure` is what Plotly.newPlot takes. Returns the address of an SVG picture. */
async function paperPicture(figure, isWide) {
  const { layout } = figure;
  const [least, most] = layout.meta?.widths ?? [0, Infinity];
  layout.width = clamp(isWide ? PAPER_PIXELS.whole : PAPER_PIXELS.half, least, most);
  const plot = document.createElement("div");
  plot.className = "off-screen";
  plot.inert = true;
  document.body.append(plot);
  try {
    await Plotly.newPlot(plot, { ...figure, config: { displayModeBar: false } });
    arrangeLabels(plot);
    return `data:image/svg+xml,${encodeURIComponent(Plotly.Snapshot.toSVG(plot))}`;
  } finally {
    Plotly.purge(plot);
    plot.remove();
  }
}
