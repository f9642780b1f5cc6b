// Keeps a figure's labels readable: apart on a map, and in view while a wide figure scrolls.

const MOST_LINES_MOVED = 5;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

function svgElement(name, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

function removeLeaders(plot) {
  for (const line of plot.querySelectorAll(".leader")) line.remove();
}

/** A seed's label moves to where there is room. A neighbour's is hidden if it has none. */
function arrangeLabels(plot) {
  if (!plot.data.some((trace) => trace.customdata)) return; // it is no map
  removeLeaders(plot);
  const edge = plot.querySelector(".nsewdrag")?.getBoundingClientRect();
  const labels = [...plot.querySelectorAll(".scatterlayer .trace")]
    .flatMap((trace) => [...trace.querySelectorAll(".textpoint")].map((node, rank) => ({ node, trace, rank })))
    .sort((a, b) => a.rank - b.rank);
  for (const { node } of labels) node.style.translate = "";
  for (const label of labels) label.box = label.node.getBoundingClientRect();

  const taken = [];
  for (const { node, trace, rank, box } of labels) {
    const dot = trace.querySelector(".point");
    const moves = rank === 0 && dot && overlap(dot.getBoundingClientRect(), edge);
    const place = (moves ? placesNear(box, edge) : [box]).find(
      (each) => isInside(each, edge) && !taken.some((other) => overlap(each, other)),
    );
    node.style.visibility = place ? "" : "hidden";
    if (!place) continue;
    taken.push(place);
    node.style.translate = `${place.x - box.x}px ${place.y - box.y}px`;
    if (place.x !== box.x || place.y !== box.y) addLeader(trace, dot, place);
  }
}

/** The nearest come first. */
function placesNear(box, edge) {
  const places = [];
  for (let line = -MOST_LINES_MOVED; line <= MOST_LINES_MOVED; line++) {
    for (const across of [0, -1, 1]) {
      const x = clamp(box.x + across * box.width, edge.left, edge.right - box.width - 1);
      places.push(new DOMRect(x, box.y + line * box.height, box.width, box.height));
    }
  }
  const distance = (place) => Math.hypot(place.x - box.x, place.y - box.y);
  return places.sort((a, b) => distance(a) - distance(b));
}

const isInside = (box, edge) =>
  box.left >= edge.left && box.right <= edge.right && box.top >= edge.top && box.bottom <= edge.bottom;
const overlap = (a, b) =>
  a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom - 2 && b.top < a.bottom - 2;

/** A line from a seed's dot to the nearest edge of its label. */
function addLeader(trace, dot, place) {
  const { e: x, f: y } = dot.getScreenCTM();
  const [from, to] = [
    new DOMPoint(x, y),
    new DOMPoint(clamp(x, place.left, place.right), clamp(y, place.top, place.bottom)),
  ].map((point) => point.matrixTransform(trace.getScreenCTM().inverse()));
  const ends = { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
  trace.prepend(svgElement("line", { class: "leader", stroke: dot.style.fill, ...ends }));
}

/** The stylesheet moves the rows' names along with the scrolling. This gives them a background. */
function backRowNames(plot) {
  const names = plot.querySelector(".xy .yaxislayer-above");
  names.querySelector(".backing")?.remove();
  const area = plot.querySelector(".xy .nsewdrag");
  const size = { width: area.getAttribute("x"), y: area.getAttribute("y"), height: area.getAttribute("height") };
  names.prepend(svgElement("rect", { class: "backing", ...size }));
}
