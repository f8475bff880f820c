// Step time, the GPU's busy share and memory, over the whole run and on one axis.

import { swatch } from "./describe.js";
import { button, element, shape } from "./dom.js";
import { bytesText, durationText, positionText } from "./format.js";
import { surroundings } from "./framing.js";
import { roundStep } from "./ruler.js";
import { spansOf, stepTime } from "./steps.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { lengthOf } from "./trace.js";
import { NONE } from "./unpack.js";

/** @import {Child} from "./dom.js" */
/** @import {State} from "./state.js" */
/** @import {Busy, Interval, Lane} from "./types.js" */

/** @typedef {Interval & {value: number, colour: string, span: number}} Bar */

/** The units of a chart's drawing, which is then stretched to fit. */
const [COLUMNS, HEIGHT] = [1000, 100];
/** Warm-up can take a hundred times as long as a step, so the scale goes by the steady state. */
const [SCALE_QUANTILE, HEADROOM] = [0.98, 1.5];
const TICKS = 8;
const [LEAST_BINS, FEWEST_BARS] = [6, 12];
/** The colour of a stretch in which it is not known how busy the GPU was. */
const NO_TIMES = "grid";

/**
 * Keeps the highest of the bars that start in one column.
 * @param {Bar[]} bars @param {Interval} axis
 */
function thinned(bars, axis) {
  /** @type {Map<string, Bar & {highest: Bar}>} */
  const columns = new Map();
  for (const bar of bars) {
    const key = `${bar.colour} ${Math.floor(((bar.start - axis.start) / lengthOf(axis)) * COLUMNS)}`;
    const kept = columns.get(key) ?? { ...bar, highest: bar };
    // A long bar is drawn as it is, or its neighbour's height would spread over it.
    const isLong = lengthOf(bar) > lengthOf(axis) / COLUMNS;
    if (isLong) columns.set(`${key} ${bar.start}`, { ...bar, highest: bar });
    else columns.set(key, { ...kept, end: bar.end, highest: bar.value > kept.highest.value ? bar : kept.highest });
  }
  return [...columns.values()].map((column) => ({ ...column.highest, start: column.start, end: column.end }));
}

/**
 * @param {State} state @param {Interval} axis @param {Bar[]} allBars @param {number} top The value at full height.
 * @param {(bar: Bar) => void} visit
 */
function plot(state, axis, allBars, top, visit) {
  const bars = thinned(
    allBars.filter((bar) => bar.end >= axis.start && bar.start <= axis.end),
    axis,
  );
  if (!bars.length) return element("div", "area");
  const x = (/** @type {number} */ position) => ((position - axis.start) / lengthOf(axis)) * COLUMNS;
  const outline = (/** @type {Bar} */ { start, end, value, colour }) => {
    const gap = colour === "step" && x(end) - x(start) > 5 ? 1 : 0;
    const width = Math.max(x(end) - x(start) - gap, 1);
    return `M${x(start)} ${HEIGHT}v${-Math.min(value / top, 1) * HEIGHT}h${width}V${HEIGHT}z`;
  };
  const paths = [...new Set(bars.map((bar) => bar.colour))].map((colour) => {
    const d = bars.filter((bar) => bar.colour === colour).map(outline);
    return shape("path", { class: colour, d: d.join(""), fill: `var(--${colour})` });
  });
  const area = element(
    "div",
    "area",
    shape("svg", { viewBox: `0 0 ${COLUMNS} ${HEIGHT}`, preserveAspectRatio: "none" }, ...paths),
  );
  const barAt = (/** @type {MouseEvent} */ { clientX }) => {
    const { left, width } = area.getBoundingClientRect();
    const position = axis.start + ((clientX - left) / width) * lengthOf(axis);
    const distance = (/** @type {Bar} */ bar) => Math.max(bar.start - position, position - bar.end, 0);
    return bars.reduce((best, bar) => (distance(bar) <= distance(best) ? bar : best));
  };
  area.addEventListener("pointermove", (event) => {
    const { span } = barAt(event);
    if (span !== NONE) showTooltip(state.trace, span, null, event);
  });
  area.addEventListener("pointerleave", hideTooltip);
  area.addEventListener("click", (event) => visit(barAt(event)));
  return area;
}

/**
 * @param {string} className @param {string} title @param {string} top
 * @param {HTMLElement} area @param {Child[]} notes
 */
function strip(className, title, top, area, notes) {
  const heading = element("div", "about", element("h3", "", title), ...notes);
  return element("div", `run ${className}`, heading, element("span", "top muted", top), area);
}

/** @param {Bar[]} bars */
function highest(bars) {
  return bars.reduce((best, bar) => (bar.value > best.value ? bar : best));
}

/** @param {State} state @param {Lane[]} lanes @param {(span: number) => number} valueOf @param {string} [colour] */
function barsOf({ trace }, lanes, valueOf, colour) {
  return spansOf(lanes).map((span) => ({
    ...trace.interval(span),
    value: valueOf(span),
    colour: colour ?? trace.label(span).category,
    span,
  }));
}

/** @param {State} state @param {number} process @param {Interval} axis */
function stepsChart(state, process, axis) {
  const { trace } = state;
  const bars = barsOf(state, trace.lanesOfKind(process, "steps"), (span) => stepTime(trace, span));
  const steady = bars.filter((bar) => bar.colour === "step");
  if (!steady.length) return null;
  const times = Float64Array.from(steady, (bar) => bar.value).sort();
  const top = times[Math.floor((times.length - 1) * SCALE_QUANTILE)] * HEADROOM || 1;
  const visit = (/** @type {Bar} */ { span }) => state.visit(trace.interval(span), span);
  const slowest = highest(steady);
  return strip("steps", "Step time", durationText(top), plot(state, axis, bars, top, visit), [
    button("link", () => visit(slowest), `slowest: ${durationText(slowest.value)}`),
    steady.length < bars.length && element("span", "muted", swatch("warm_up"), "warm-up"),
  ]);
}

/**
 * Returns a function that gives the share of an interval which the bins' times fill.
 * @param {Busy} busy @param {number[]} bins
 */
function shareOf({ start: origin, bin }, bins) {
  let sum = 0;
  const before = [0, ...bins.map((ns) => (sum += ns))];
  const until = (/** @type {number} */ position) => {
    const at = Math.max(0, Math.min((position - origin) / bin, bins.length));
    return before[Math.floor(at)] + (at % 1) * (bins[Math.floor(at)] ?? 0);
  };
  return (/** @type {Interval} */ { start, end }) => (until(end) - until(start)) / (end - start);
}

/**
 * Each bar takes whole steps, or the bins would beat against them.
 * @param {State} state @param {Busy} busy @param {number} step @param {Interval} axis
 */
function busyChart(state, busy, step, axis) {
  const { bin } = busy;
  const busyShare = shareOf(busy, busy.busy_ns);
  const unknownShare = shareOf(busy, busy.unknown_ns);
  const inSteps = step * Math.ceil((LEAST_BINS * bin) / step);
  const width = Math.max(inSteps < lengthOf(axis) / FEWEST_BARS ? inSteps : bin, lengthOf(axis) / COLUMNS);
  const bars = [];
  for (let start = axis.start; start < axis.end; start += width) {
    const bar = { start, end: Math.min(start + width, axis.end), span: NONE };
    const known = 1 - unknownShare(bar);
    bars.push(
      known > 0.5
        ? { ...bar, value: busyShare(bar) / known, colour: "kernel" }
        : { ...bar, value: 1, colour: NO_TIMES },
    );
  }
  return strip(
    "busy",
    "GPU busy",
    "100%",
    plot(state, axis, bars, 1, (bar) => state.visit(bar, NONE)),
    [bars.some((bar) => bar.colour === NO_TIMES) && element("span", "muted", swatch(NO_TIMES), "no GPU times")],
  );
}

/**
 * Of the device on which the process held the most.
 * @param {State} state @param {number} process @param {Interval} axis
 */
function memoryChart(state, process, axis) {
  const { trace } = state;
  const bytes = (/** @type {number} */ span) => trace.label(span).bytes;
  const all = barsOf(state, trace.lanesOfKind(process, "allocated"), bytes);
  if (!all.length) return null;
  const { value: top, span } = highest(all);
  const lane = trace.lane(span);
  const tensorLanes = trace.lanesOfKind(process, "tensors").filter(({ device }) => device === lane.device);
  const tensors = barsOf(state, tensorLanes, bytes, "tensors");
  const visit = (/** @type {Bar} */ bar) => state.visit(surroundings(trace, bar.span), bar.span);
  const peak = highest(tensors.length ? tensors : all);
  const bars = [...all.filter((bar) => trace.lane(bar.span) === lane), ...tensors];
  const isOneOfSeveral = trace.lanesOfKind(process, "allocated").length > 1;
  return strip(
    "held",
    isOneOfSeveral ? `Memory of device ${lane.device}` : "Memory",
    bytesText(top),
    plot(state, axis, bars, top, visit),
    [
      button("link", () => visit(peak), `${tensors.length ? "tensors' peak" : "peak"}: ${bytesText(peak.value)}`),
      tensors.length > 0 && element("span", "muted", swatch("memory"), "allocated"),
    ],
  );
}

/** @param {Interval} axis */
function axisView(axis) {
  const step = roundStep(Math.max(lengthOf(axis) / TICKS, 1));
  const ticks = [];
  for (let tick = Math.ceil(axis.start / step); tick * step < axis.end - step / 2; tick++) {
    const label = element("span", "", positionText("time", tick * step, step, axis.end));
    label.style.left = `${(100 * (tick * step - axis.start)) / lengthOf(axis)}%`;
    ticks.push(label);
  }
  return element("div", "ticks muted", ...ticks);
}

/** @param {State} state */
export function runCharts(state) {
  const { trace } = state;
  const { overview, processes } = trace.data;
  const process = overview?.process ?? trace.lanes.find((lane) => lane.kind === "allocated")?.process;
  if (process === undefined || trace.data.axis !== "time") return null;
  // Imports and set-up may take longer than all the work.
  const streams = trace.lanesOfKind(process, "stream");
  const axis = trace.extentOf(overview?.phases.length ? streams : trace.lanesOfProcess[process]);
  if (!(lengthOf(axis) > 0)) return null;
  const charts = [
    stepsChart(state, process, axis),
    overview?.busy && busyChart(state, overview.busy, overview.phases[0]?.step_ns || overview.busy.bin, axis),
    memoryChart(state, process, axis),
  ];
  const notes = [
    processes.length > 1 && ` of ${processes[process].name}`,
    !!overview?.phases.length && " from its first GPU work",
  ];
  const caption = element("figcaption", "", "The run", element("span", "muted", ...notes));
  return charts.some(Boolean) && element("figure", "card whole", caption, ...charts, axisView(axis));
}
