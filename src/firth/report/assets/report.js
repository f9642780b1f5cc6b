// Draws the report's figures, and works its menus, players, tables and theme.
"use strict";

const STEP_MILLISECONDS = 400;
const root = document.documentElement;
const dataIn = (parent, kind) => JSON.parse(parent.querySelector(`script.${kind}`).textContent);
const templates = dataIn(document, "templates");
const prefers = (query) => matchMedia(`(${query})`).matches;

class Card {
  constructor(element) {
    this.views = dataIn(element, "figures");
    this.view = this.views[0];
    this.plot = element.querySelector(".plot");
    this.name = element.querySelector("h3").textContent;
    this.pending = Promise.resolve();

    const menu = element.querySelector("select");
    menu?.addEventListener("change", () => this.choose(menu.selectedIndex));
    const buttons = [...element.querySelectorAll(".views button")];
    buttons.forEach((button, at) =>
      button.addEventListener("click", () => {
        for (const each of buttons) each.setAttribute("aria-pressed", each === button);
        this.choose(at);
      }),
    );
    const player = element.querySelector(".player");
    if (player) this.player = new Player(player, this);
  }

  choose(at) {
    this.view = this.views[at];
    return this.draw();
  }

  // Plotly's calls on one figure must not overlap.
  queue(work) {
    this.pending = this.pending.then(work).catch(reportError);
    return this.pending;
  }

  draw() {
    return this.queue(async () => {
      const { data, layout, frames } = structuredClone(this.view);
      const isMap = data.some((trace) => trace.customdata);
      frames?.[this.player.at].data.forEach((change, at) => Object.assign(data[at], change));
      for (const trace of data) {
        if (trace.customdata && !layout.scene) trace.text = trace.customdata;
      }
      layout.template = templates[root.classList.contains("dark") ? "dark" : "light"];
      // A finger on a flat figure should scroll the page.
      if (!layout.scene && (!isMap || prefers("pointer: coarse"))) layout.dragmode = false;
      if (prefers("max-width: 480px")) {
        layout.font = { size: 10.5 };
        if (layout.scene) layout.height = 400;
      }
      this.plot.style.height = `${layout.height}px`;
      const widths = layout.meta?.widths.map((width) => `${width}px`) ?? ["", ""];
      [this.plot.style.minWidth, this.plot.style.maxWidth] = widths;
      const mapTools = layout.scene ? ["resetCameraLastSave3d"] : ["zoom2d", "pan2d", "resetScale2d"];
      await Plotly.newPlot(this.plot, {
        data,
        layout,
        frames: this.view.frames,
        config: {
          responsive: true,
          displaylogo: false,
          showSendToCloud: false,
          showTips: false,
          displayModeBar: prefers("hover: none") ? false : "hover",
          modeBarButtons: [[...(isMap ? mapTools : []), "toImage"]],
          toImageButtonOptions: { filename: this.name, scale: 2 },
        },
      });
      if (isMap) {
        this.plot.on("plotly_afterplot", () => hideCrowdedLabels(this.plot));
        hideCrowdedLabels(this.plot);
      }
    });
  }

  showFrame(milliseconds) {
    return this.queue(async () => {
      const glides = this.view.data[0].type === "scatter";
      const duration = glides && !prefers("prefers-reduced-motion") ? milliseconds : 0;
      await Plotly.animate(this.plot, [this.view.frames[this.player.at].name], {
        mode: "immediate",
        frame: { duration, redraw: !duration },
        transition: { duration, easing: "linear" },
      });
      hideCrowdedLabels(this.plot);
    });
  }
}

class Player {
  constructor(element, card) {
    [this.button, this.slider, this.output] = element.children;
    this.card = card;
    this.slider.max = this.last = card.view.frames.length - 1;
    this.slider.value = this.last;
    this.slider.addEventListener("input", () => this.slide());
    this.button.addEventListener("click", () => (this.run ? this.stop() : this.play()));
    this.label();
  }

  get at() {
    return this.slider.valueAsNumber;
  }

  label() {
    this.output.value = `Epoch ${this.card.view.frames[this.at].name}`;
    this.slider.setAttribute("aria-valuetext", this.output.value);
  }

  // A drag sends more steps than can be drawn, so only the latest is.
  async slide() {
    this.stop();
    this.label();
    if (this.sliding) return;
    this.sliding = true;
    for (let shown; shown !== this.at; ) {
      shown = this.at;
      await this.card.showFrame(STEP_MILLISECONDS / 3);
    }
    this.sliding = false;
  }

  async play() {
    const run = (this.run = {});
    this.button.textContent = "Pause";
    for (let at = this.at < this.last ? this.at + 1 : 0; at <= this.last; at++) {
      this.slider.value = at;
      this.label();
      await Promise.all([this.card.showFrame(STEP_MILLISECONDS), pause(STEP_MILLISECONDS)]);
      if (this.run !== run) return;
    }
    this.stop();
  }

  stop() {
    this.run = null;
    this.button.textContent = "Play";
  }
}

function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

// Seeds keep their labels first, then the nearest neighbours, at any width and zoom.
function hideCrowdedLabels(plot) {
  const edge = plot.querySelector(".nsewdrag")?.getBoundingClientRect();
  const labels = [...plot.querySelectorAll(".scatterlayer .trace")]
    .map((trace) => [...trace.querySelectorAll(".textpoint")])
    .flatMap((nodes) => nodes.map((node, rank) => ({ node, rank })))
    .sort((a, b) => a.rank - b.rank)
    .map(({ node }) => ({ node, box: node.getBoundingClientRect() }));
  const shown = [];
  for (const { node, box } of labels) {
    const cut = box.left < edge.left || box.right > edge.right;
    const covers = (other) =>
      box.left < other.right + 2 && other.left < box.right + 2 &&
      box.top < other.bottom - 2 && other.top < box.bottom - 2;
    if (!node.classList.toggle("crowded", cut || shown.some(covers))) shown.push(box);
  }
}

function sortAndSearch(element) {
  const body = element.querySelector("tbody");
  const rows = [...body.rows];
  const heads = [...element.querySelectorAll("th")];
  heads.forEach((head, column) =>
    head.addEventListener("click", () => {
      const numeric = head.classList.contains("number");
      const rising = head.ariaSort ? head.ariaSort === "descending" : !numeric;
      for (const each of heads) each.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", rising ? "ascending" : "descending");
      const text = (row) => row.cells[column].textContent;
      const number = (row) => parseFloat(text(row).replaceAll(",", ""));
      const order = (a, b) => (numeric ? number(a) - number(b) : text(a).localeCompare(text(b)));
      body.append(...[...rows].sort((a, b) => (rising ? order(a, b) : order(b, a))));
    }),
  );
  element.querySelector("input").addEventListener("input", ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  });
}

const cards = [...document.querySelectorAll(".card:has(.plot)")].map((each) => new Card(each));
document.querySelectorAll(".card:has(.long)").forEach(sortAndSearch);

const darkButton = document.querySelector("#dark");
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

async function drawAll(dark) {
  const main = document.querySelector("main");
  main.setAttribute("aria-busy", true);
  root.classList.toggle("dark", dark);
  darkButton.setAttribute("aria-pressed", dark);
  for (const card of cards) {
    await card.draw();
    await pause(0); // lets the page paint and scroll between figures
  }
  main.setAttribute("aria-busy", false);
}

darkButton.addEventListener("click", () => drawAll(!root.classList.contains("dark")));
darkSystem.addEventListener("change", () => drawAll(darkSystem.matches));
drawAll(darkSystem.matches);
