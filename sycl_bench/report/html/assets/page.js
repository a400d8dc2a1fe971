// The theme, and the filtering and sorting of tables and charts.
"use strict";

const FLAGS = document.body.dataset.flags.split(" ");
const FLAG_SETTINGS = new RegExp(`\\b(${FLAGS.join("|")})=\\w+`, "g");
// A quoted phrase, one of the phrases that rows are described by, or a word.
const TERMS = /"[^"]*"?|\b(?:no event|with an event|in order|out of order)\b|\S+/g;

// A setting that outlasts a reload. Where the browser denies storage, it lasts until then.
function remembered(storage, key, fallback) {
  const attempt = (use) => {
    try {
      return use(window[storage]);
    } catch {
      return null;
    }
  };
  return {
    value: attempt((store) => JSON.parse(store.getItem(`sycl-bench ${key}`))) ?? fallback,
    set(value) {
      this.value = value;
      attempt((store) => store.setItem(`sycl-bench ${key}`, JSON.stringify(value)));
    },
  };
}

function ofThisPage(key, name, fallback) {
  if (!key) return { value: fallback, set(value) { this.value = value; } };
  return remembered("sessionStorage", `${location.pathname} ${document.title} ${key} ${name}`, fallback);
}

function enableTheme(button) {
  const theme = remembered("localStorage", "theme", "");
  const apply = () => (document.documentElement.dataset.theme = theme.value);
  button.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    theme.set((theme.value || system) === "dark" ? "light" : "dark");
    apply();
  });
  apply();
}

const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").replace(/[µμ]/g, "u").trim();

function searchable(element, name, text) {
  const whole = plain(text);
  return { element, name: plain(name), whole, words: whole.replace(FLAG_SETTINGS, "") };
}

// The items that hold every term: first any whose name is the query, then those with it in one piece.
function matching(items, typed) {
  const query = plain(typed);
  const terms = (query.match(TERMS) ?? []).map((term) => term.replace(/^"|"$/g, ""));
  // "handler" means the route, and must not match the flag in "no_handler=on".
  const holds = (item, term) =>
    (/[_=]/.test(term) || FLAGS.includes(term) ? item.whole : item.words).includes(term);
  const rank = (item) => (item.name === query ? 0 : item.whole.includes(query) ? 1 : 2);
  return items
    .filter((item) => item.name === query || terms.every((term) => holds(item, term)))
    .map((item) => ({ element: item.element, rank: rank(item) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ element }) => element);
}

function enableSearch(container, key, apply) {
  const input = container.querySelector("input");
  const query = ofThisPage(key, "filter", "");
  input.value = query.value;
  input.addEventListener("input", () => {
    query.set(input.value);
    apply();
  });
  return input;
}

const collator = new Intl.Collator("en", { numeric: true });

// Empty cells come last in both directions, and each unit keeps its numbers together.
function sorted(items, head, sign) {
  const numeric = head.classList.contains("number");
  const keyed = items.map((item) => {
    const cell = item.element.cells[head.cellIndex];
    const key = (numeric ? cell.dataset.number : cell.textContent) ?? "";
    return { item, key, unit: cell.dataset.unit ?? "" };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  keyed.sort(
    (a, b) =>
      (a.key === "") - (b.key === "") || collator.compare(a.unit, b.unit) || sign * compare(a.key, b.key),
  );
  return keyed.map(({ item }) => item);
}

function enableTable(table) {
  const { key } = table.dataset;
  const body = table.querySelector("tbody");
  const heads = [...table.querySelectorAll("th")];
  const chips = [...table.querySelectorAll(".kinds button")];
  const items = [...body.rows].map((row) => {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ");
    return searchable(row, row.cells[0].firstChild.textContent, text);
  });
  const order = ofThisPage(key, "order", null);
  const kinds = ofThisPage(key, "kinds", []);
  const input = enableSearch(table, key, apply);

  function apply() {
    const head = heads[order.value?.column];
    heads.forEach((each) => each.removeAttribute("aria-sort"));
    head?.setAttribute("aria-sort", order.value.sign > 0 ? "ascending" : "descending");
    chips.forEach((chip) => chip.setAttribute("aria-pressed", kinds.value.includes(chip.value)));
    const chosen = chips.map((chip) => chip.value).filter((kind) => kinds.value.includes(kind));
    const ofKind = items.filter(({ element }) => !chosen.length || chosen.includes(element.dataset.kind));
    let rows = matching(ofKind, input.value);
    if (head) {
      const found = new Set(rows);
      const kept = ofKind.filter(({ element }) => found.has(element));
      const named = (item) => item.name === plain(input.value);
      rows = sorted(kept, head, order.value.sign)
        .sort((a, b) => named(b) - named(a))
        .map(({ element }) => element);
    }
    if (rows.length !== body.rows.length || rows.some((row, index) => row !== body.rows[index])) {
      body.replaceChildren();
      rows.forEach((row) => body.append(row));
      body.closest(".scroll").scrollTop = 0;
    }
    table.querySelector("output").value = `${rows.length} of ${items.length}`;
  }

  heads.forEach((head, column) =>
    head.addEventListener("click", () => {
      order.set({ column, sign: order.value?.column === column ? -order.value.sign : 1 });
      apply();
    }),
  );
  for (const chip of chips) {
    chip.addEventListener("click", () => {
      const others = kinds.value.filter((kind) => kind !== chip.value);
      kinds.set(others.length < kinds.value.length ? others : [...others, chip.value]);
      apply();
    });
  }
  apply();
}

// A section with more charts than it shows at first. A link to one of them always shows it.
function enableGallery(section) {
  const atFirst = Number(section.dataset.atFirst);
  const more = section.querySelector(".more");
  const items = [...section.querySelectorAll("figure")].map((figure) => {
    const name = figure.querySelector("h3").textContent;
    return searchable(figure, name, `${name} ${figure.querySelector("figcaption")?.textContent ?? ""}`);
  });
  const most = ofThisPage(section.id, "most", atFirst);
  const input = enableSearch(section, section.id, apply);

  function apply() {
    const found = matching(items, input.value);
    const places = new Map(found.slice(0, most.value).map((figure, place) => [figure, place]));
    for (const { element } of items) {
      element.hidden = !places.has(element) && `#${element.id}` !== location.hash;
      element.style.order = places.get(element) ?? -1;
    }
    more.hidden = found.length <= most.value;
    const shown = items.filter(({ element }) => !element.hidden).length;
    section.querySelector("output").value = `${shown} of ${items.length}`;
  }

  function follow() {
    apply();
    items.find(({ element }) => `#${element.id}` === location.hash)?.element.scrollIntoView();
  }

  more.addEventListener("click", () => {
    most.set(most.value + atFirst);
    apply();
  });
  addEventListener("hashchange", follow);
  follow();
}

enableTheme(document.getElementById("theme"));
document.querySelectorAll(".table:not(.points *)").forEach(enableTable);
document.querySelectorAll("[data-at-first]").forEach(enableGallery);
