// The search among all tags. Only one page of rows is ever in the document.

const PAGE_ROWS = 12;
const COLUMNS = {
  name: "Tag",
  documents: "Trained on",
  support: "In test",
  suggested: "Suggested",
  precision: "Precision",
  recall: "Recall",
  f1: "F1",
};
const SHARES = new Set(["precision", "recall", "f1"]);

/** Strings among the children become text, never markup. */
function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
// Upper case, since that also makes ß and ss alike.
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toUpperCase();
const wordsOf = (text) => folded(text).split(/[\s\p{Pd}\p{Pc},:;/()]+/u);
const NO_SEARCH = { query: "", column: null, rising: false, page: 0 };

async function unpacked(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

/** A tag is its place in the lists of `tags`. */
class Lookup {
  constructor(card, tags, key) {
    this.tags = tags;
    this.key = key;
    this.card = card;
    this.box = card.querySelector("input");
    this.details = card.querySelector(".details");
    this.columns = Object.keys(COLUMNS).filter((column) => column in tags);
    // A line for each name, so that a search can tell a whole name from a part.
    const line = (name) => wordsOf(name).join("");
    this.names = tags.name.map((name, tag) => `\n${[name, ...tags.aliases[tag]].map(line).join("\n")}\n`);

    card.querySelector("thead tr").append(
      ...this.columns.map((column) => {
        const sort = element("button", { type: "button", onclick: () => this.sort(column) }, COLUMNS[column]);
        return element("th", { scope: "col" }, sort);
      }),
    );
    this.box.addEventListener("input", () => this.search({ query: this.box.value }));
    for (const button of card.querySelectorAll(".pager button")) {
      button.addEventListener("click", () => this.show({ page: this.state.page + Number(button.value) }));
    }
    // A link to a section makes an entry with no state.
    addEventListener("popstate", ({ state }) => (state?.[key] ? this.restore() : this.remember()));
    this.restore();
  }

  /** The file may have been replaced since, by one with other tags and columns. */
  restore() {
    const { name, ...kept } = history.state?.[this.key] ?? NO_SEARCH;
    this.state = { ...kept, column: this.columns.includes(kept.column) ? kept.column : null };
    this.box.value = kept.query;
    this.found = this.matches();
    const tag = this.tags.name.indexOf(name);
    this.show({ page: kept.page * PAGE_ROWS < this.found.length ? kept.page : 0, tag: tag < 0 ? this.found[0] : tag });
  }

  sort(column) {
    this.search({ column, rising: column === this.state.column ? !this.state.rising : column === "name" });
  }

  search(change) {
    Object.assign(this.state, change);
    this.found = this.matches();
    this.show({ page: 0, tag: this.found[0] });
  }

  /** Whole names come first, then those that start so, then any with each word. Dashes sort last. */
  matches() {
    const { query, column, rising } = this.state;
    const words = wordsOf(query);
    const forms = [[`\n${words.join("")}\n`], [`\n${words.join("")}`], words];
    const ranks = forms.map(() => []);
    const rankOf = (names) => forms.findIndex((parts) => parts.every((part) => names.includes(part)));
    this.names.forEach((names, tag) => ranks[rankOf(names)]?.push(tag));
    if (!column) return ranks.flat();
    const values = this.tags[column];
    const compare = column === "name" ? new Intl.Collator().compare : (a, b) => a - b;
    const order = (a, b) => (a === null) - (b === null) || (rising ? compare(a, b) : compare(b, a));
    return ranks.flat().sort((a, b) => order(values[a], values[b]));
  }

  show(change) {
    const { query, column, rising, page, tag } = Object.assign(this.state, change);
    const first = page * PAGE_ROWS;
    const shown = this.found.slice(first, first + PAGE_ROWS);
    this.card.querySelector("tbody").replaceChildren(...shown.map((each) => this.row(each)));
    this.card.querySelectorAll("thead th").forEach((head, at) => {
      head.ariaSort = this.columns[at] !== column ? null : rising ? "ascending" : "descending";
    });
    const [status, previous, next] = this.card.querySelector(".pager").children;
    status.textContent = shown.length
      ? `${whole(first + 1)} to ${whole(first + shown.length)} of ${counted(this.found.length, "tag")}`
      : `No tag matches “${query.trim()}”. Try a part of its name.`;
    previous.disabled = page === 0;
    next.disabled = first + PAGE_ROWS >= this.found.length;
    this.details.replaceChildren(...(tag in this.names ? this.described(tag) : []));
    this.remember();
  }

  // The history holds the search, so that Back and a reload bring back the box and its rows as one.
  remember() {
    const kept = { ...this.state, name: this.tags.name[this.state.tag] };
    history.replaceState({ ...history.state, [this.key]: kept }, "");
  }

  row(tag) {
    const cells = this.columns.slice(1).map((column) => element("td", {}, this.figure(column, tag)));
    const name = element("th", { scope: "row" }, this.link(tag));
    return element("tr", { ariaCurrent: tag === this.state.tag ? "true" : null }, name, ...cells);
  }

  link(tag) {
    const onclick = () => {
      if (tag !== this.state.tag) history.pushState(history.state, ""); // so that Back undoes it
      this.show({ tag });
      this.details.firstChild.focus({ preventScroll: true });
      this.details.scrollIntoView({ block: "nearest" }); // on a phone, it is below the table
    };
    return element("button", { type: "button", className: "name", dir: "auto", onclick }, this.tags.name[tag]);
  }

  figure(column, tag) {
    const value = this.tags[column][tag];
    if (value === null) return "–";
    return SHARES.has(column) ? `${value.toFixed(1)}%` : whole(value);
  }

  described(tag) {
    const { name, aliases, documents, gotInstead, givenInstead } = this.tags;
    const quiet = (text) => element("p", { className: "quiet" }, text);
    const fact = (column) =>
      element("div", {}, element("dt", {}, COLUMNS[column]), element("dd", {}, this.figure(column, tag)));
    const words = this.tags.words[tag].length ? this.wordBars(tag) : quiet("It has no words to show.");
    return [
      element("h4", { tabIndex: -1, dir: "auto" }, name[tag]),
      quiet(aliases[tag].join(" · ")),
      element("dl", {}, ...this.columns.slice(1).map(fact)),
      documents[tag] === null ? quiet("The test has this tag, but the tagger lacks it.") : words,
      ...this.confusions("Its documents wrongly got first:", gotInstead?.[tag]),
      ...this.confusions("It wrongly came first for documents of:", givenInstead?.[tag]),
    ];
  }

  wordBars(tag) {
    const { vocabulary, words, pmi, together } = this.tags;
    const largest = Math.max(...pmi[tag].map(Math.abs)) || 1;
    const rows = words[tag].map((word, at) => {
      const value = pmi[tag][at];
      const bar = element("div", { className: `bar ${value < 0 ? "against" : "for"}` });
      bar.style.setProperty("--share", Math.abs(value) / largest);
      const cells = [bar, value.toFixed(2), whole(together[tag][at])].map((each) => element("td", {}, each));
      return element("tr", {}, element("th", { scope: "row", dir: "auto" }, vocabulary[word]), ...cells);
    });
    const head = (text, colSpan) => element("th", { scope: "col", colSpan }, text);
    const heads = element("tr", {}, head("Word", 1), head("PMI", 2), head("Documents", 1));
    return element("table", { className: "bars" }, element("thead", {}, heads), element("tbody", {}, ...rows));
  }

  confusions(lead, pairs) {
    if (!pairs?.length) return [];
    const items = pairs.map(([tag, documents]) => element("span", {}, this.link(tag), ` (${whole(documents)})`));
    return [element("p", { className: "confused" }, lead, ...items)];
  }
}
