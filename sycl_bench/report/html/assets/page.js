"use strict";

function enableTheme(button) {
  let dark = null;
  button.hidden = false;
  button.addEventListener("click", () => {
    dark = !(dark ?? matchMedia("(prefers-color-scheme: dark)").matches);
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
  });
}

function enableFilter(card) {
  const input = card.querySelector("input");
  const rows = [...card.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const apply = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => {
      row.hidden = !words.every((word) => texts[index].includes(word));
    });
    const shown = rows.filter((row) => !row.hidden).length;
    card.querySelector("output").value = `${shown} of ${rows.length}`;
  };
  input.hidden = false;
  input.addEventListener("input", apply);
  apply();
}

function enableSort(card) {
  const body = card.querySelector("tbody");
  const heads = [...card.querySelectorAll("th")];
  const collator = new Intl.Collator("en", { numeric: true });
  heads.forEach((head, column) => {
    const numeric = head.classList.contains("number");
    const compare = numeric ? (a, b) => a - b : collator.compare;
    const keyOf = (cell) => (numeric ? cell.dataset.number : cell.textContent) ?? "";
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const keyed = [...body.rows].map((row) => [keyOf(row.cells[column]), row]);
      // Empty cells come last in both directions.
      keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));
      body.replaceChildren();
      keyed.forEach(([, row]) => body.append(row));
    });
  });
}

enableTheme(document.getElementById("theme"));
for (const card of document.querySelectorAll(".table")) {
  enableFilter(card);
  enableSort(card);
}
