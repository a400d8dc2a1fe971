// Draws each plot as it comes into view, and again when its width changes.
"use strict";

const PAPER_WIDTH = "680px";
const AXIS_HEIGHT = 46;
const FRAME_PADDING = 12;
const TOUCH = matchMedia("(pointer: coarse)").matches;
const tooltip = document.getElementById("tooltip");
// Both are set once they are unpacked. The library's source is run for the first plot.
let library, template;

async function unpacked(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).text();
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function showTooltip({ points, event }) {
  const lines = points[0].customdata;
  if (!lines || !event) return;
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", line)));
  tooltip.hidden = false;
  const { clientX, clientY } = event.changedTouches?.[0] ?? event;
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  const above = clientY - tooltip.offsetHeight - 14;
  tooltip.style.left = `${Math.max(8, Math.min(clientX + 14, room))}px`;
  tooltip.style.top = `${above < 0 ? clientY + 14 : above}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
}

// In a chart of rows, y is a row's number. This turns it into the height of that row's track.
function alignWithRows(plot, traces, layout) {
  const box = plot.getBoundingClientRect();
  const tracks = [...plot.parentNode.querySelectorAll(".track")].map((t) => t.getBoundingClientRect());
  const pixels = (y) => {
    const track = tracks[Math.round(y)];
    return track.top - box.top + track.height * (0.5 + y - Math.round(y));
  };
  for (const trace of traces) {
    trace.y = trace.y.map(pixels);
    if (trace.type === "bar") trace.width = 16;
  }
  layout.yaxis = { visible: false, range: [box.height - AXIS_HEIGHT, 0] };
  layout.xaxis.automargin = false;
  layout.margin = { l: 18, r: 22, t: 0, b: AXIS_HEIGHT };
}

// Plotly would shrink a flame graph's names until they fit. These lose their scopes and end instead.
function labelFrames(trace, width, { size, family }) {
  const places = new Map(trace.ids.map((id, place) => [id, place]));
  const totals = trace.ids.map(() => 0);
  trace.values.forEach((value, place) => {
    for (; place !== undefined; place = places.get(trace.parents[place])) totals[place] += value;
  });
  const whole = totals[places.get(trace.level) ?? trace.parents.indexOf("")];
  const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${size}px ${family}` });
  trace.text = trace.text.map((note, place) => {
    const room = (width * totals[place]) / whole - FRAME_PADDING;
    if (room < size) return "";
    const name = trace.customdata[place][0].replace(/^detail::/, "");
    const own = name.split("::").slice(name.endsWith("::lambda") ? -2 : -1).join("::");
    const texts = [note + name, note + own];
    for (let end = own.length - 1; end > 2; end--) texts.push(`${note}${own.slice(0, end)}…`);
    const text = [...texts, note.trim()].find((each) => pen.measureText(each).width <= room);
    return element("div", text ?? "").innerHTML;
  });
}

function draw(plot, figure) {
  const { clientWidth: width, clientHeight: height } = plot;
  if (!width || plot.dataset.drawn === `${width} ${height}`) return;
  if (!window.Plotly) document.head.append(element("script", library));
  const isNew = !plot.layout;
  plot.dataset.drawn = `${width} ${height}`;
  const { traces, layout } = structuredClone(figure);
  for (const trace of traces) trace.hoverinfo = trace.customdata ? "none" : "skip";
  if (plot.closest(".rows")) alignWithRows(plot, traces, layout);
  if (traces[0]?.type === "icicle") labelFrames(traces[0], width, template.layout.font);
  const fixedrange = !figure.zoom;
  // A logarithmic axis crowds its ticks at one end.
  const nticks = Math.max(3, Math.floor(width / (layout.xaxis?.type === "log" ? 130 : 70)));
  layout.xaxis = { nticks, fixedrange, ...layout.xaxis };
  layout.yaxis = { nticks: 6, fixedrange, ...layout.yaxis };
  // A finger on a plot scrolls the page, until the plot is zoomed.
  const dragmode = figure.zoom && !TOUCH && "zoom";
  const config = { displayModeBar: false, showTips: false, showAxisRangeEntryBoxes: false, doubleClick: "reset" };
  Plotly.react(plot, traces, { template, width, height, dragmode, ...layout }, config);
  if (isNew) {
    plot.on("plotly_hover", showTooltip);
    plot.on("plotly_click", showTooltip);
    plot.on("plotly_icicleclick", (click) => {
      showTooltip(click);
      figure.traces[0].level = click.nextLevel;
      plot.dataset.drawn = "at another level";
      draw(plot, figure);
      return false; // Plotly's own zoom would keep the labels as they were cut.
    });
    plot.on("plotly_unhover", () => TOUCH || hideTooltip());
  }
}

function zoom(plot, figure, action) {
  if (action === "reset") delete plot.dataset.drawn;
  draw(plot, figure);
  if (action === "close") Plotly.relayout(plot, structuredClone(figure.closeUp));
  if (action !== "in" && action !== "out") return;
  const isDate = plot.layout.xaxis.type === "date";
  const number = (end) => (isDate && typeof end === "string" ? utcMilliseconds(end) : end);
  const [low, high] = plot.layout.xaxis.range.map(number);
  // The right edge stays, since the newest runs are there.
  const ends = [high - (high - low) * (action === "in" ? 0.5 : 2), high];
  const range = ends.map((end) => (isDate ? new Date(end).toISOString().slice(0, -1) : end));
  Plotly.relayout(plot, { "xaxis.range": range, dragmode: TOUCH ? "pan" : "zoom" });
}

function utcMilliseconds(date) {
  const [day, time = "00:00"] = date.split(/[ T]/);
  return Date.parse(`${day}T${time}Z`);
}

function listPoints(table, { customdata, y }) {
  const heads = [...table.querySelectorAll("th")];
  heads[1].className = "number";
  customdata.forEach((lines, index) => {
    const row = table.querySelector("tbody").insertRow(0);
    heads.forEach((head, column) => {
      const cell = row.insertCell();
      cell.append(element("span", lines[column]));
      if (column && lines[column]) cell.dataset.label = head.textContent;
    });
    row.cells[1].className = "number";
    row.cells[1].dataset.number = y[index];
  });
  enableTable(table);
}

// One plot at a time, so that the page answers in between. Those that have left the view are dropped.
function drawWhenNear(plots, redraw) {
  const waiting = new Set();
  let isDue = false;
  const drawNext = () => {
    const [plot] = waiting;
    waiting.delete(plot);
    isDue = false;
    if (plot) redraw(plot);
    schedule();
  };
  const schedule = () => {
    if (isDue || !waiting.size) return;
    isDue = true;
    requestAnimationFrame(() => setTimeout(drawNext));
  };
  const resized = new ResizeObserver((entries) => {
    entries.forEach(({ target }) => waiting.add(target));
    schedule();
  });
  const follow = ({ target, isIntersecting }) => {
    resized[isIntersecting ? "observe" : "unobserve"](target);
    if (!isIntersecting) waiting.delete(target);
  };
  const near = new IntersectionObserver((entries) => entries.forEach(follow), { rootMargin: "200px" });
  plots.forEach((plot) => near.observe(plot));
}

async function enableCharts() {
  const [content, source] = await Promise.all(["packed-plots", "packed-library"].map(unpacked));
  const { template: look, plots: figures } = JSON.parse(content);
  [library, template] = [source, look];
  const plots = [...document.querySelectorAll("[data-plot]")];
  const redraw = (plot) => draw(plot, figures[plot.dataset.plot]);
  drawWhenNear(plots, redraw);
  for (const plot of plots) {
    const figure = figures[plot.dataset.plot];
    for (const button of plot.parentNode.querySelectorAll(".zoom button")) {
      button.addEventListener("click", () => zoom(plot, figure, button.value));
    }
    const points = plot.parentNode.querySelector(".points");
    const list = () => listPoints(points.querySelector(".table"), figure.traces[0]);
    if (points?.open) list();
    else points?.addEventListener("toggle", list, { once: true });
  }
  // Paper gets no chance to draw, so the page takes its width first.
  const main = document.querySelector("main");
  addEventListener("beforeprint", () => {
    main.style.width = PAPER_WIDTH;
    plots.forEach(redraw);
  });
  addEventListener("afterprint", () => main.removeAttribute("style"));
  addEventListener("scroll", hideTooltip, { passive: true });
  addEventListener("pointerdown", hideTooltip);
  document.documentElement.dataset.charts = "ready";
}

enableCharts();
