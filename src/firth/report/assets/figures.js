// Draws a card's figure, and works its menus and its zoom.

const SETTLE_MILLISECONDS = 400;
const MOST_CENTRES = 200; // that a zoom tries
const root = document.documentElement;
const dataIn = (parent, kind) => JSON.parse(parent.querySelector(`script.${kind}`).textContent);
const templates = dataIn(document, "templates");
const prefers = (query) => matchMedia(`(${query})`).matches;

let webGL; // asked for once, and only when it is needed, since it is slow to start
const hasWebGL = () => (webGL ??= Boolean(document.createElement("canvas").getContext("webgl")));

const middleOf = (ranges) => ranges.map(([low, high]) => (low + high) / 2);

/** The middle of the window, `share` of the ranges in size, that holds the most of the dots in view. */
function busiestPlace(traces, ranges, share) {
  const middle = middleOf(ranges);
  const apart = (a, b) => Math.max(...ranges.map(([low, high], axis) => Math.abs(a[axis] - b[axis]) / (high - low)));
  const dots = traces
    .filter(({ mode, visible }) => mode.includes("markers") && visible !== "legendonly")
    .flatMap(({ x, y }) => x.map((across, at) => [across, y[at]]))
    .sort((a, b) => apart(a, middle) - apart(b, middle));
  const inView = dots.filter((dot) => apart(dot, middle) <= 0.5);
  const around = (centre) => inView.filter((dot) => apart(dot, centre) <= share / 2.5);
  const step = Math.ceil(inView.length / MOST_CENTRES);
  const crowds = inView.filter((_, at) => at % step === 0).map(around);
  const crowd = crowds.reduce((most, each) => (each.length > most.length ? each : most), dots.slice(0, 1));
  return middle.map((own, axis) => (crowd.length ? crowd.reduce((sum, dot) => sum + dot[axis], 0) / crowd.length : own));
}

class Card {
  constructor(element) {
    this.views = dataIn(element, "figures");
    this.view = this.views[0];
    this.plot = element.querySelector(".plot");
    this.name = element.querySelector("h3").textContent;
    this.isMap = Boolean(element.querySelector(".zoom"));
    this.pending = Promise.resolve();
    this.changes = 0;

    // A table of many columns takes the paper's whole width.
    this.isWide = element.matches(".wide") || this.view.layout.meta?.widths[0] > PAPER_PIXELS.half;
    element.classList.toggle("wide-on-paper", this.isWide);
    this.picture = element.appendChild(Object.assign(new Image(), { className: "paper", alt: this.name }));

    const menu = element.querySelector("select");
    menu?.addEventListener("change", () => this.choose(menu.selectedIndex));
    const buttons = [...element.querySelectorAll(".views button")];
    buttons.forEach((button, at) =>
      button.addEventListener("click", () => {
        if (this.views[at].layout.scene && !hasWebGL()) {
          button.disabled = true;
          return button.append(" needs WebGL");
        }
        for (const each of buttons) each.setAttribute("aria-pressed", each === button);
        this.choose(at);
      }),
    );
    for (const button of element.querySelectorAll(".zoom button")) {
      button.addEventListener("click", () => (button.value ? this.zoom(Number(button.value)) : this.choose(this.views.indexOf(this.view))));
    }
    // Plotly would take every turn of the wheel over a 3D map. A pinch comes as one with Ctrl.
    this.plot.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { capture: true, passive: true });
    const scroller = this.plot.parentElement;
    scroller.addEventListener("scroll", () => scroller.style.setProperty("--scrolled", `${scroller.scrollLeft}px`));
    const player = element.querySelector(".player");
    if (player) this.player = new Player(player, this);
  }

  choose(at) {
    this.view = this.views[at];
    this.draw();
    this.retakePicture();
  }

  // Plotly's calls on one figure must not overlap.
  queue(work) {
    this.pending = this.pending.then(work).catch(reportError);
    return this.pending;
  }

  /** A copy of the chosen view at the chosen epoch, in a theme. */
  figure(theme) {
    const { data, layout, frames } = structuredClone(this.view);
    frames?.[this.player.at].data.forEach((change, at) => Object.assign(data[at], change));
    for (const trace of data) {
      if (trace.customdata && !layout.scene) trace.text = trace.customdata;
    }
    return { data, layout: { ...layout, template: templates[theme] } };
  }

  draw() {
    return this.queue(async () => {
      const { view } = this;
      const { data, layout } = this.figure(root.classList.contains("dark") ? "dark" : "light");
      // A finger on a flat figure should scroll the page, until a map is zoomed.
      if (!layout.scene && (!this.isMap || prefers("pointer: coarse"))) layout.dragmode = false;
      if (prefers("max-width: 480px")) {
        layout.font = { size: 10.5 };
        if (layout.scene) layout.height = 400;
      }
      this.plot.style.height = `${layout.height}px`;
      const widths = layout.meta?.widths.map((width) => `${width}px`) ?? ["", ""];
      [this.plot.style.minWidth, this.plot.style.maxWidth] = widths;
      if (layout.meta) this.plot.parentElement.tabIndex = 0; // so that the keyboard can scroll it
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
          modeBarButtons: [["toImage"]],
          toImageButtonOptions: { filename: this.name, scale: 2 },
        },
      });
      const tidy = () => (layout.meta ? backRowNames(this.plot) : arrangeLabels(this.plot));
      this.plot.on("plotly_afterplot", tidy);
      tidy();
      this.drawn = view;
      for (const change of ["plotly_relayout", "plotly_restyle"]) this.plot.on(change, () => this.retakePicture());
    });
  }

  /** Shows `share` times as much of a map. A flat one zooms in on where its dots are. */
  zoom(share) {
    return this.queue(() => {
      const { scene, xaxis, yaxis } = this.plot.layout;
      if (scene) {
        const { x, y, z } = scene.camera.eye;
        return Plotly.relayout(this.plot, { "scene.camera.eye": { x: x * share, y: y * share, z: z * share } });
      }
      const ranges = [xaxis.range, yaxis.range];
      const centre = share < 1 ? busiestPlace(this.plot.data, ranges, share) : middleOf(ranges);
      const [x, y] = ranges.map(([low, high], axis) => [-1, 1].map((side) => centre[axis] + (side * share * (high - low)) / 2));
      return Plotly.relayout(this.plot, { "xaxis.range": x, "yaxis.range": y, dragmode: "pan" });
    });
  }

  showFrame(milliseconds) {
    return this.queue(async () => {
      const glides = this.view.data[0].type === "scatter";
      const duration = glides && !prefers("prefers-reduced-motion") ? milliseconds : 0;
      removeLeaders(this.plot);
      await Plotly.animate(this.plot, [this.view.frames[this.player.at].name], {
        mode: "immediate",
        frame: { duration, redraw: !duration },
        transition: { duration, easing: "linear" },
      });
      arrangeLabels(this.plot);
      this.retakePicture();
    });
  }

  /** Unless the one that it has is current. It shows what the reader has turned, zoomed or hidden. */
  async takePicture() {
    const { changes } = this;
    if (this.pictured === changes) return;
    const { data, layout } = this.figure("light");
    if (this.drawn === this.view) {
      const shown = this.plot.layout;
      this.plot.data.forEach(({ visible }, at) => (data[at].visible = visible));
      if (layout.scene) layout.scene.camera = structuredClone(shown.scene.camera);
      else if (this.isMap) for (const axis of ["xaxis", "yaxis"]) layout[axis].range = [...shown[axis].range];
    }
    this.picture.src = await paperPicture({ data, layout }, this.isWide);
    this.pictured = changes;
  }

  /** Once the reader has stopped turning or playing. */
  retakePicture() {
    this.changes++;
    clearTimeout(this.settling);
    const retake = () => (this.player?.run ? this.retakePicture() : this.queue(() => this.takePicture()));
    this.settling = setTimeout(retake, SETTLE_MILLISECONDS);
  }
}
