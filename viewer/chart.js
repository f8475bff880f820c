// A line chart of a figure against transfer size.

import { definitions, element, shape } from "./dom.js";
import { bytesText, rounded } from "./format.js";
import { roundStep } from "./ruler.js";

/** @typedef {{name: string, colour: string, isDashed: boolean, points: {bytes: number, value: number}[]}} Series */

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [420, 220, 44, 26, 10, 26];
const LEAST_LABEL_GAP = 56;

/**
 * @param {Series} series
 * @param {{x: number, y: number, title?: string}[]} points
 */
function line({ colour, isDashed }, points) {
  const path = points.map(({ x, y }) => `${x},${y}`).join(" ");
  const marks = points.map(({ x, y, title }) => {
    const hint = title && shape("title", {}, title);
    return isDashed
      ? shape("rect", { x: x - 3.5, y: y - 3.5, width: 7, height: 7, fill: "var(--surface)" }, hint)
      : shape("circle", { cx: x, cy: y, r: 2.5, fill: colour }, hint);
  });
  const stroke = shape("polyline", { points: path, fill: "none", "stroke-dasharray": isDashed ? "5 3" : "none" });
  return shape("g", { class: "series", stroke: colour, "stroke-width": 2 }, stroke, ...marks);
}

/** @param {Series} series */
function legendEntry(series) {
  const sample = shape(
    "svg",
    { width: 28, height: 10 },
    line(series, [
      { x: 5, y: 5 },
      { x: 23, y: 5 },
    ]),
  );
  return element("li", "", sample, series.name);
}

/**
 * One size makes no curve, so its figures are listed.
 * @param {string} title @param {string} unit @param {Series[]} drawn
 */
function figures(title, unit, drawn) {
  const heading = element(
    "figcaption",
    "",
    title,
    element("span", "muted", ` ${unit} at ${bytesText(drawn[0].points[0].bytes)}`),
  );
  return element(
    "figure",
    "card listed",
    heading,
    definitions(drawn.map(({ name, points }) => [name, rounded(points[0].value)])),
  );
}

/** @param {string} title @param {string} unit @param {Series[]} allSeries */
export function chart(title, unit, allSeries) {
  const drawn = allSeries.filter((series) => series.points.length);
  const points = drawn.flatMap((series) => series.points);
  if (!points.length) return null;
  const sizes = [...new Set(points.map((point) => point.bytes))].sort((a, b) => a - b);
  if (sizes.length === 1) return figures(title, unit, drawn);
  const [least, most] = [Math.log2(sizes[0]), Math.log2(sizes[sizes.length - 1])];
  const highest = Math.max(...points.map((point) => point.value)) || 1;
  const step = roundStep(highest / 6);
  const steps = Math.ceil(highest / step);
  const x = (/** @type {number} */ bytes) =>
    LEFT + ((Math.log2(bytes) - least) / (most - least)) * (WIDTH - LEFT - RIGHT);
  const y = (/** @type {number} */ value) => HEIGHT - BOTTOM - (value / (steps * step)) * (HEIGHT - TOP - BOTTOM);
  const grid = Array.from({ length: steps + 1 }, (_, tick) => [
    shape("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick * step), y2: y(tick * step) }),
    shape("text", { x: LEFT - 8, y: y(tick * step) + 4, "text-anchor": "end" }, rounded(tick * step)),
  ]);
  const labelled = [...sizes]
    .reverse()
    .reduce(
      (kept, bytes) => (x(kept[kept.length - 1]) - x(bytes) < LEAST_LABEL_GAP ? kept : [...kept, bytes]),
      sizes.slice(-1),
    );
  const sizeLabels = labelled.map((bytes) =>
    shape("text", { x: x(bytes), y: HEIGHT - 8, "text-anchor": "middle" }, bytesText(bytes)),
  );
  const lines = drawn.map((series) =>
    line(
      series,
      series.points.map(({ bytes, value }) => {
        return { x: x(bytes), y: y(value), title: `${series.name}, ${bytesText(bytes)}: ${rounded(value)} ${unit}` };
      }),
    ),
  );
  const plot = shape(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}` },
    ...grid.flat(),
    ...sizeLabels,
    ...lines,
  );
  const heading = element("figcaption", "", title, element("span", "muted", ` ${unit}`));
  return element("figure", "card", heading, plot, element("ul", "key", ...drawn.map(legendEntry)));
}
