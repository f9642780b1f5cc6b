// Draws a card's figure, and works its menus and its zoom.

const SETTLE_MILLISECONDS = 400;
const root = document.documentElement;
const dataIn = (parent, kind) => JSON.parse(parent.querySelector(`script.${kind}`).textContent);
const templates = dataIn(document, "templates");
const prefers = (query) => matchMedia(`(${query})`).matches;

let webGL; // asked for once, and only when it is needed, since it is slow to start
const hasWebGL = () => (webGL ??= Boolean(document.createElement("canvas").getContext("webgl")));

class Card {
  constructor(element) {
    this.views = dataIn(element, "figures");
    this.view = this.views[0];
    this.plot = element.querySelector(".plot");
    this.name = element.querySelector("h3").textContent;
    this.isMap = Boolean(element.querySelector(".zoom"));
    this.pending = Promise.resolve();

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
      button.addEventListener("click", () => (button.value ? this.zoom(Number(button.value)) : this.draw()));
    }
    const scroller = this.plot.parentElement;
    scroller.addEventListener("scroll", () => scroller.style.setProperty("--scrolled", `${scroller.scrollLeft}px`));
    const player = element.querySelector(".player");
    if (player) this.player = new Player(player, this);
  }

  choose(at) {
    this.view = this.views[at];
    this.draw();
    this.queue(() => this.takePicture());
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
      if (layout.scene) this.plot.on("plotly_relayout", () => this.retakePicture());
    });
  }

  /** Shows `share` times as much of a map, about its middle. */
  zoom(share) {
    return this.queue(() => {
      const { scene, xaxis, yaxis } = this.plot.layout;
      if (scene) {
        const { x, y, z } = scene.camera.eye;
        return Plotly.relayout(this.plot, { "scene.camera.eye": { x: x * share, y: y * share, z: z * share } });
      }
      const scaled = ([low, high]) => [-1, 1].map((side) => (low + high + side * share * (high - low)) / 2);
      const ranges = { "xaxis.range": scaled(xaxis.range), "yaxis.range": scaled(yaxis.range) };
      return Plotly.relayout(this.plot, { ...ranges, dragmode: "pan" });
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

  async takePicture() {
    const figure = this.figure("light");
    if (figure.layout.scene) figure.layout.scene.camera = structuredClone(this.plot.layout.scene.camera);
    this.picture.src = await paperPicture(figure, this.isWide);
  }

  /** Once the reader has stopped turning or playing. */
  retakePicture() {
    clearTimeout(this.settling);
    const retake = () => (this.player?.run ? this.retakePicture() : this.queue(() => this.takePicture()));
    this.settling = setTimeout(retake, SETTLE_MILLISECONDS);
  }
}
