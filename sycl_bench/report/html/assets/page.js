// The theme, and the filtering and sorting of tables and charts.
"use strict";

const CHARTS_PER_CLICK = 24;
const MOST_NOTES_FOUND = 5;
// A flag is one word, so that "handler" does not find "no_handler=on".
const WORDS = new RegExp(`\\b(?:${document.body.dataset.flags})\\b|[\\p{L}\\p{N}]+(?:\\.\\d+)*`, "gu");
const SETTINGS = /[\w-]+=[^\s,;)\]]*/g;
// A quoted phrase, one of the phrases that rows are described by, or a word.
const TERMS = /"[^"]*"?|\b(?:no (?:event|handler|scheduler)|scheduler bypass|with an event|in order|out of order)\b|\S+/g;
const SYNONYMS = new Map([["no handler", "direct"], ["no scheduler", "bypass"], ["scheduler bypass", "bypass"]]);
const DESCRIPTION = /^ (direct|handler|bypass|scheduler|no event|with an event|in order|out of order) $/;
const COMMIT = /^(?=.*[a-f]|.{7}$|.{12})[0-9a-f]{7,}$/;
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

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
  const set = (changes) => {
    const { settings } = address;
    for (const [name, values] of Object.entries(changes)) {
      settings.delete(`${key}.${name}`);
      [values].flat().forEach((value) => value === "" || settings.append(`${key}.${name}`, value));
    }
    // The address leads to what was changed last, or to the chart that holds it.
    history.replaceState(null, "", address.at(document.getElementById(key).closest("figure")?.id ?? key, settings));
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

// Each word between spaces, so that `includes` can match whole words.
function words(text) {
  return ` ${(text.toLowerCase().replace(/[µμ]/g, "u").match(WORDS) ?? []).join(" ")} `;
}

// The words of each text, and then its settings, such as "call=submit", whole.
function indexed(texts) {
  return texts.map((text) => `${words(text)}| ${text.toLowerCase().match(SETTINGS)?.join(" ") ?? ""} |`).join("");
}

// What an index must hold. A setting, a route or a number matches whole, and any other word in part.
function sought(term) {
  const [bare, end] = term.endsWith("*") ? [term.slice(0, -1), ""] : [term, " "];
  if (COMMIT.test(bare)) return ` ${bare.slice(0, 7)}`;
  if (bare.match(SETTINGS)?.[0] === bare) return ` ${bare}${bare.endsWith("=") ? "" : end}`;
  const whole = words(SYNONYMS.get(bare) ?? bare).trimEnd() + end;
  return DESCRIPTION.test(whole) || term.startsWith('"') ? whole : whole.replace(/^ (?=\D)|(?<=\D) $/g, "");
}

// A table's row or a chart. Its labels name it. A chart's notes, its functions or its runs, show only when found.
function searchable({ element }) {
  const texts = (selector) => [...element.querySelectorAll(selector)].map((each) => each.textContent);
  const labels = texts(":scope > :is(td, h3) .label");
  const points = (element.points ?? []).map((lines) => lines.filter(Boolean).join(" · "));
  const notes = [...JSON.parse(element.dataset.notes ?? "[]"), ...points];
  return {
    element,
    labels: indexed(labels),
    shown: indexed([...labels, ...texts(":scope > td > :not(.label), figcaption > :not(.found), .name, h4")]),
    notes: notes.map((text) => ({ text, index: indexed([text]) })),
  };
}

// The one matcher. It keeps the items that hold every term, and puts any whose label is the query first.
// A route means the row's own, and a word that names some chart is not looked for among the others' functions.
function matching(items, query) {
  const terms = (query.toLowerCase().match(TERMS) ?? []).map(sought).filter((term) => term.trim());
  const isName = (term) => DESCRIPTION.test(term) || items.some(({ labels }) => labels.includes(term));
  const names = terms.filter(isName);
  return items.flatMap(({ element, labels, shown, notes }) => {
    const missing = terms.filter((term) => !(DESCRIPTION.test(term) ? labels : shown).includes(term));
    const found = missing.length ? notes.filter(({ index }) => missing.every((term) => index.includes(term))) : [];
    if (missing.some((term) => names.includes(term) || !found.length)) return [];
    return { element, notes: found, isNamed: terms.length && `|${labels}`.includes(`|${words(query)}|`) };
  }).sort((a, b) => b.isNamed - a.isNamed);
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

// Gives `show` the items that match the container's filter. It returns how many of them it keeps.
function enableFilter(container, elements, show) {
  const [input, output] = container.querySelectorAll("input, output");
  const all = [...elements].map((element) => ({ element, notes: [], isNamed: 0 }));
  let items; // Indexed for the first query.
  const settings = settingsOf(container.id, apply);
  function apply() {
    input.value = settings.get("filter");
    const found = input.value ? matching((items ??= all.map(searchable)), input.value) : all;
    output.value = `${show(found, settings)} of ${all.length}`;
  }
  input.addEventListener("input", () => settings.set({ filter: input.value }));
  // charts.js gives each timeline its points once they are unpacked.
  container.addEventListener("points", () => {
    items = null;
    apply();
  });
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
    head.addEventListener("click", () => settings.set({ sort: settings.get("sort") === name ? `-${name}` : name }));
  }
  for (const chip of chips) {
    const others = () => settings.all("kind").filter((kind) => kind !== chip.value);
    const isPressed = () => settings.all("kind").includes(chip.value);
    chip.addEventListener("click", () => settings.set({ kind: [...others(), isPressed() ? "" : chip.value] }));
  }
}

// A section with more charts than it shows at first. A link to one of them always shows it.
function enableGallery(section) {
  const more = section.querySelector(".more");
  const figures = [...section.querySelectorAll("figure")];
  const settings = enableFilter(section, figures, (found, { get }) => {
    const most = Number(get("charts")) || Number(section.dataset.atFirst);
    const shown = found.slice(0, most).map(({ element }) => element);
    for (const figure of figures) {
      figure.hidden = !shown.includes(figure) && !figure.contains(document.getElementById(address.anchor));
      figure.style.order = shown.indexOf(figure);
      const notes = found[shown.indexOf(figure)]?.notes.slice(0, MOST_NOTES_FOUND) ?? [];
      figure.querySelector(".found").replaceChildren(...notes.map(({ text }) => element("p", text)));
    }
    more.hidden = found.length <= most;
    more.value = most + CHARTS_PER_CLICK;
    more.textContent = `Show ${Math.min(found.length - most, CHARTS_PER_CLICK)} more`;
    return found.length;
  });
  more.addEventListener("click", () => settings.set({ charts: more.value }));
}

// The browser cannot find an anchor that has settings after it.
function followAddress() {
  for (const name of address.settings.keys()) {
    document.getElementById(name.split(".")[0])?.closest("details")?.setAttribute("open", "");
  }
  (document.getElementById(address.anchor) ?? (address.settings.size ? document.body : null))?.scrollIntoView();
}

enableTheme(document.getElementById("theme"));
document.querySelectorAll(":not(.points) > .table").forEach(enableTable);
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
