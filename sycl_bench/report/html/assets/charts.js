// Draws each plot as it comes into view, and again when its width changes.
"use strict";

const PAPER_WIDTH = "680px";
const FRAME_PADDING = 8;
const TICK_GAP = 4;
const SHORTEST_SPAN_MS = 60_000;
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
  const bottom = Math.max(...tracks.map((track) => track.height && track.bottom - box.top));
  layout.yaxis = { visible: false, range: [bottom, 0] };
  // The page holds the axis's title as text, which can wrap.
  layout.xaxis = { ...layout.xaxis, automargin: false, title: {} };
  layout.margin = { l: 18, r: 22, t: 0, b: box.height - bottom };
}

// Hides each tick's label that would be cut, or touch another. On a logarithmic axis, round ones win.
function thinTicks(plot) {
  const edges = plot.getBoundingClientRect();
  for (const axis of "xy") {
    const isLog = plot.layout[`${axis}axis`]?.type === "log";
    const roundness = (label) => (isLog ? "251".indexOf(label.textContent.match(/[1-9]/)) : 0);
    const kept = [];
    for (const label of [...plot.querySelectorAll(`.${axis}tick text`)].sort((a, b) => roundness(b) - roundness(a))) {
      const box = label.getBoundingClientRect();
      const touches = (other) =>
        box.left < other.right + TICK_GAP && other.left < box.right + TICK_GAP && box.top < other.bottom && other.top < box.bottom;
      const splitsCount = axis === "y" && plot.layout.meta?.isWhole && label.textContent.includes(".");
      const isHidden = splitsCount || box.left < edges.left - 1 || box.right > edges.right + 1 || kept.some(touches);
      label.style.visibility = isHidden ? "hidden" : "";
      if (!isHidden) kept.push(box);
    }
  }
}

// Plotly would shrink a flame graph's names until they fit. Drop their scopes and truncate them instead.
function labelFrames(trace, width, { size, family }) {
  const totals = trace.meta; // Each frame's width, with its callees.
  const whole = totals[trace.ids.includes(trace.level) ? trace.ids.indexOf(trace.level) : trace.parents.indexOf("")];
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

// The frame or the ranges that the address asks for. A range that is none is ignored.
function viewOf({ settings }) {
  const range = (axis, number) => {
    const [low, high] = settings.all(axis).map(number);
    return low < high && Number.isFinite(high - low) ? { range: [low, high] } : {};
  };
  return { frame: settings.get("frame"), x: range("x", milliseconds), y: range("y", Number) };
}

function draw(plot, figure) {
  const { clientWidth: width, clientHeight: height } = plot;
  const { frame, x, y } = viewOf(figure);
  const state = JSON.stringify([width, height, frame, x, y]);
  if (!width || figure.drawn === state) return;
  if (!window.Plotly) document.head.append(element("script", library));
  const isNew = !figure.drawn;
  figure.drawn = state;
  const [traces, layout] = structuredClone([figure.traces, figure.layout]);
  for (const trace of traces) trace.hoverinfo = trace.customdata ? "none" : "skip";
  if (plot.closest(".rows")) alignWithRows(plot, traces, layout);
  if (traces[0]?.type === "icicle") labelFrames(Object.assign(traces[0], { level: frame }), width, template.layout.font);
  const fixedrange = layout.xaxis?.type !== "date"; // Only timelines zoom.
  // A logarithmic axis crowds its ticks at one end.
  const nticks = Math.max(3, Math.floor(width / (layout.xaxis?.type === "log" ? 130 : 70)));
  layout.xaxis = { nticks, fixedrange, ...layout.xaxis, ...(x.range && { range: x.range.map(utcDate) }) };
  layout.yaxis = { nticks: 6, fixedrange, ...layout.yaxis, ...y };
  // A finger on a plot scrolls the page, until the plot is zoomed.
  const dragmode = !fixedrange && (TOUCH ? Boolean(x.range) && "pan" : "zoom");
  const config = { displayModeBar: false, showTips: false, showAxisRangeEntryBoxes: false, doubleClick: false };
  Plotly.react(plot, traces, { template, width, height, dragmode, ...layout }, config);
  thinTicks(plot);
  if (!isNew) return;
  plot.on("plotly_afterplot", () => thinTicks(plot));
  plot.on("plotly_hover", showTooltip);
  plot.on("plotly_click", showTooltip);
  plot.on("plotly_unhover", () => TOUCH || hideTooltip());
  plot.on("plotly_doubleclick", () => fixedrange || zoom(figure, ""));
  plot.on("plotly_icicleclick", (click) => {
    showTooltip(click);
    zoom(figure, click.nextLevel);
    return false; // Plotly's own zoom would keep the labels as they were cut.
  });
  plot.on("plotly_relayout", (dragged) => {
    const axes = [..."xy"].filter((axis) => Object.keys(dragged).some((key) => key.startsWith(`${axis}axis.range`)));
    if (axes.length) figure.settings.set(Object.fromEntries(axes.map((axis) => [axis, plot.layout[`${axis}axis`].range])));
  });
}

function zoom(figure, action) {
  const { set } = figure.settings;
  if (figure.traces[0].type === "icicle") return set({ frame: action ?? "" });
  if (!action) return set({ x: "", y: "" });
  if (action.startsWith("[")) return set({ y: JSON.parse(action) });
  const [first, last] = figure.layout.xaxis.range.map(milliseconds);
  const [low, high] = viewOf(figure).x.range ?? [first, last];
  const span = Math.max(SHORTEST_SPAN_MS, (high - low) * (action === "in" ? 0.5 : 2));
  // The right edge stays where it can, since the newest runs are there.
  const end = Math.max(first + span, Math.min(high, last));
  set({ x: span < last - first ? [end - span, end].map(utcDate) : "", ...(action === "out" && { y: "" }) });
}

function milliseconds(date) {
  const [day, time = "00:00"] = date.split(/[ T]/);
  return Date.parse(`${day}T${time}Z`);
}

function utcDate(time) {
  return new Date(time).toISOString().slice(0, -1);
}

function listPoints(table, { customdata, y }) {
  const heads = [...table.querySelectorAll("th")];
  heads[1].className = "number";
  customdata.forEach((lines, index) => {
    const row = table.querySelector("tbody").insertRow(0);
    heads.forEach((head, column) => {
      const cell = row.insertCell();
      cell.append(Object.assign(element("span", lines[column]), { className: column === 1 ? "" : "label" }));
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
  const drawNext = () => {
    const [plot] = waiting;
    waiting.delete(plot);
    if (plot) redraw(plot);
    if (waiting.size) requestAnimationFrame(() => setTimeout(drawNext));
  };
  const resized = new ResizeObserver((entries) => {
    if (!waiting.size) setTimeout(drawNext);
    entries.forEach(({ target }) => waiting.add(target));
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
    figure.settings = settingsOf(plot.closest("figure").id, () => figure.drawn && redraw(plot));
    for (const button of plot.parentNode.querySelectorAll(".zoom button")) {
      button.addEventListener("click", () => zoom(figure, button.value));
    }
    const points = plot.parentNode.querySelector(".points");
    if (!points) continue;
    const list = () => listPoints(points.querySelector(".table"), figure.traces[0]);
    if (points.open) list();
    else points.addEventListener("toggle", list, { once: true });
    plot.closest("figure").points = figure.traces[0].customdata;
  }
  document.querySelectorAll("[data-at-first]").forEach((gallery) => gallery.dispatchEvent(new Event("points")));
  // Printing does not wait for a redraw, so draw at the paper's width first.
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
