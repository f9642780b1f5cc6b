// The Play button and the slider over a timeline's epochs.

const STEP_MILLISECONDS = 400;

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
