// Starts the page, and works its theme.

const main = document.querySelector("main");
const cards = [...document.querySelectorAll(".card:has(.plot)")].map((each) => new Card(each));
const darkButton = document.querySelector("#dark");
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

async function forEachCard(work) {
  for (const card of cards) {
    await work(card);
    await pause(0); // lets the page paint and scroll between figures
  }
}

function drawAll(dark) {
  root.classList.toggle("dark", dark);
  darkButton.setAttribute("aria-pressed", dark);
  return forEachCard((card) => card.draw());
}

async function startLookups() {
  for (const [at, card] of document.querySelectorAll(".card:has(.lookup)").entries()) {
    new Lookup(card, await unpacked(card.querySelector("script.packed")), `lookup ${at}`);
  }
}

/** A number that a table's edge cuts short would otherwise read as another number. */
function markHiddenColumns(table) {
  const scroller = table.parentElement;
  const mark = () => {
    const [hidden, before] = [scroller.scrollWidth - scroller.clientWidth, scroller.scrollLeft];
    scroller.classList.toggle("more-left", before > 1);
    scroller.classList.toggle("more-right", hidden - before > 1);
  };
  scroller.addEventListener("scroll", mark);
  // In the next frame, since the hint changes the size that is being watched.
  const observer = new ResizeObserver(() => requestAnimationFrame(mark));
  for (const each of [scroller, table]) observer.observe(each);
}

async function start() {
  document.querySelectorAll(".scroll > table").forEach(markHiddenColumns);
  await startLookups(); // first, since a print can't wait for them
  await drawAll(darkSystem.matches);
  main.setAttribute("aria-busy", false);
  await forEachCard((card) => card.queue(() => card.takePicture()));
}

darkButton.addEventListener("click", () => drawAll(!root.classList.contains("dark")));
// Plotly draws without giving up its turn, so the browser waits for these.
addEventListener("beforeprint", () => cards.forEach((card) => card.takePicture()));
// Printing makes the system light for a moment, which must not undo the reader's choice.
let systemWasDark = darkSystem.matches;
darkSystem.addEventListener("change", () => {
  if (matchMedia("print").matches || darkSystem.matches === systemWasDark) return;
  drawAll((systemWasDark = darkSystem.matches));
});
start();
