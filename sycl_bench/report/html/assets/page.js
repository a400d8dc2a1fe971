// The theme, and the filtering and sorting of tables and charts.
"use strict";

const CHARTS_PER_CLICK = 24;
const MOST_NOTES_FOUND = 5;
// A flag is one word, so that "handler" does not find "no_handler=on".
const WORDS = new RegExp(`\\b(?:${document.body.dataset.flags})\\b|[\\p{L}\\p{N}]+(?:\\.\\d+)*`, "gu");
// A quoted phrase, one of the phrases that rows are described by, or a word.
const TERMS = /"[^"]*"?|\b(?:no event|with an event|in order|out of order)\b|\S+/gi;
const ROUTE_WORD = /^ (direct|handler|bypass|scheduler) $/;
const COMMIT = /^(?=.*[a-f]|.{12})[0-9a-f]{8,}$/;
const collator = new Intl.Collator("en", { numeric: true });

// The view lives in the address, as #anchor?key.setting=value, so that copying the address shares it.
const address = {
  get anchor() {
    return location.hash.slice(1).split("?")[0];
  },
  get settings() {
    return new URLSearchParams(location.hash.split("?")[1]);
  },
  at(anchor, settings = this.settings) {
    return settings.size ? `#${anchor}?${settings}` : `#${anchor}`;
  },
};

// The settings of one table, gallery or plot. `apply` runs when one of them or the address changes.
function settingsOf(key, apply) {
  addEventListener("hashchange", apply);
  const all = (name) => address.settings.getAll(`${key}.${name}`);
  const set = (name, ...values) => {
    const { settings } = address;
    settings.delete(`${key}.${name}`);
    values.filter(Boolean).forEach((value) => settings.append(`${key}.${name}`, value));
    // The address leads to what was changed last, but a table does not displace the chosen chart.
    const isChart = (id) => document.getElementById(id)?.matches("figure");
    history.replaceState(null, "", address.at(isChart(address.anchor) && !isChart(key) ? address.anchor : key, settings));
    apply();
  };
  return { all, set, get: (name) => all(name)[0] ?? "" };
}

function enableTheme(button) {
  const { dataset } = document.documentElement;
  button.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    dataset.theme = (dataset.theme || system) === "dark" ? "light" : "dark";
  });
  try {
    dataset.theme = localStorage.getItem("sycl-bench theme") ?? "";
    button.addEventListener("click", () => localStorage.setItem("sycl-bench theme", dataset.theme));
  } catch {
    // The browser denies storage, so the theme lasts until a reload.
  }
}

// Each word between spaces, so that `includes` matches whole words. A commit counts by its first 7 digits.
function words(text) {
  const found = text.toLowerCase().replace(/[µμ]/g, "u").match(WORDS) ?? [];
  return ` ${found.map((word) => (COMMIT.test(word) ? word.slice(0, 7) : word)).join(" ")} `;
}

// A table's row or a chart. Its labels name it, and its notes list its functions or its steps.
function searchable(element) {
  const labels = [...element.querySelectorAll(":scope > :is(td, h3) .label")];
  const notes = [...element.querySelectorAll("figcaption p, td .detail")];
  return {
    element,
    labels: labels.map((label) => words(label.textContent)),
    notes: notes.map((note) => ({ element: note, words: words(note.textContent) })),
  };
}

// The one matcher. It keeps the items that hold every term, and puts any whose label is the query first.
// A term that no label holds is looked for in the notes, but "scheduler" always means the route.
function matching(items, query) {
  const terms = (query.match(TERMS) ?? [])
    .map((term) => (term.endsWith("*") ? words(term).trimEnd() : words(term)))
    .filter((term) => term.trim());
  const isLabel = (item, term) => item.labels.some((label) => label.includes(term));
  const ofNotes = terms.filter((term) => !ROUTE_WORD.test(term) && !items.some((item) => isLabel(item, term)));
  const ofLabels = terms.filter((term) => !ofNotes.includes(term));
  const whole = terms.length && words(query);
  return items
    .filter((item) => ofLabels.every((term) => isLabel(item, term)))
    .map(({ element, labels, notes }) => ({
      element,
      isNamed: labels.includes(whole),
      notes: ofNotes.length ? notes.filter((note) => ofNotes.every((term) => note.words.includes(term))) : [],
    }))
    .filter(({ notes }) => notes.length || !ofNotes.length)
    .sort((a, b) => b.isNamed - a.isNamed);
}

// Empty cells come last in both directions, and each unit keeps its numbers together.
function sorted(found, head, sign) {
  const numeric = head.classList.contains("number");
  const keyed = found.map((item) => {
    const cell = item.element.cells[head.cellIndex];
    return { ...item, key: (numeric ? cell.dataset.number : cell.textContent) ?? "", unit: cell.dataset.unit ?? "" };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  const byValue = (a, b) => collator.compare(a.unit, b.unit) || sign * compare(a.key, b.key);
  return keyed.sort((a, b) => b.isNamed - a.isNamed || (a.key === "") - (b.key === "") || byValue(a, b));
}

// Gives `show` the items that match the container's filter. It returns how many of them it shows.
function enableFilter(container, elements, show) {
  const [input, output] = container.querySelectorAll("input, output");
  const items = [...elements].map(searchable);
  const settings = settingsOf(container.id, apply);
  function apply() {
    input.value = settings.get("filter");
    output.value = `${show(matching(items, input.value), settings)} of ${items.length}`;
  }
  input.addEventListener("input", () => settings.set("filter", input.value));
  apply();
  return settings;
}

function enableTable(table) {
  const body = table.querySelector("tbody");
  const heads = [...table.querySelectorAll("th")];
  const chips = [...table.querySelectorAll(".kinds button")];
  const settings = enableFilter(table, body.rows, (found, { get, all }) => {
    const kinds = all("kind").filter((kind) => chips.some((chip) => chip.value === kind));
    chips.forEach((chip) => chip.setAttribute("aria-pressed", kinds.includes(chip.value)));
    let rows = found.filter(({ element }) => !kinds.length || kinds.includes(element.dataset.kind));
    for (const head of heads) {
      const sign = { [head.textContent]: 1, [`-${head.textContent}`]: -1 }[get("sort")];
      head.removeAttribute("aria-sort");
      if (!sign) continue;
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows = sorted(rows, head, sign);
    }
    if (rows.length !== body.rows.length || rows.some(({ element }, index) => element !== body.rows[index])) {
      body.replaceChildren();
      rows.forEach(({ element }) => body.append(element));
      body.closest(".scroll").scrollTop = 0;
    }
    return rows.length;
  });
  for (const head of heads) {
    const name = head.textContent;
    head.addEventListener("click", () => settings.set("sort", settings.get("sort") === name ? `-${name}` : name));
  }
  for (const chip of chips) {
    const others = () => settings.all("kind").filter((kind) => kind !== chip.value);
    const isPressed = () => settings.all("kind").includes(chip.value);
    chip.addEventListener("click", () => settings.set("kind", ...others(), isPressed() ? "" : chip.value));
  }
}

// Runs `prepare` when a folded table is first opened.
function whenOpened(details, prepare) {
  if (details.open) prepare();
  else details.addEventListener("toggle", prepare, { once: true });
}

// A section with more charts than it shows at first. A link to one of them always shows it.
function enableGallery(section) {
  const more = section.querySelector(".more");
  const figures = [...section.querySelectorAll("figure")];
  const folded = [...section.querySelectorAll("figcaption p[hidden]")];
  const settings = enableFilter(section, figures, (found, { get }) => {
    const most = Number(get("charts")) || Number(section.dataset.atFirst);
    const shown = found.slice(0, most).map(({ element }) => element);
    for (const figure of figures) {
      figure.hidden = !shown.includes(figure) && !figure.contains(document.getElementById(address.anchor));
      figure.style.order = shown.indexOf(figure);
    }
    const notes = new Set(found.flatMap((item) => item.notes.slice(0, MOST_NOTES_FOUND).map((note) => note.element)));
    folded.forEach((note) => (note.hidden = !notes.has(note)));
    more.hidden = found.length <= most;
    more.value = most + CHARTS_PER_CLICK;
    more.textContent = `Show ${Math.min(found.length - most, CHARTS_PER_CLICK)} more`;
    return figures.filter((figure) => !figure.hidden).length;
  });
  more.addEventListener("click", () => settings.set("charts", more.value));
}

// The browser cannot find an anchor that has settings after it.
function followAddress() {
  for (const name of address.settings.keys()) {
    document.getElementById(name.split(".")[0])?.closest("details")?.setAttribute("open", "");
  }
  (document.getElementById(address.anchor) ?? (address.settings.size ? document.body : null))?.scrollIntoView();
}

enableTheme(document.getElementById("theme"));
document.querySelectorAll(".flush .table").forEach(enableTable);
for (const details of document.querySelectorAll("details:not(.points)")) {
  whenOpened(details, () => enableTable(details.querySelector(".table")));
}
document.querySelectorAll("[data-at-first]").forEach(enableGallery);
// A link within the page keeps the settings.
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  location.hash = address.at(link.hash.slice(1));
  followAddress();
});
addEventListener("hashchange", followAddress);
followAddress();
