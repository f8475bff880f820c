// Draws the chosen finding and the selected span. Their captions are elements, so that they can be read out.

import { element } from "./dom.js";
import { durationText } from "./format.js";
import { paintArrow } from "./paint_arrows.js";
import { boxIn, boxOf } from "./scene.js";
import { hull } from "./trace.js";
import { NONE } from "./unpack.js";

/** @import {Box, Scene} from "./scene.js" */
/** @import {Edge, Replay} from "./types.js" */

const EDGE_CAPTIONS = { missing: "nothing orders these", needless: "needless order" };
const BADGE_WIDTH = 18;

/** @param {string} className @param {string} text @param {number} x @param {number} y */
function caption(className, text, x, y) {
  const made = element("span", className, text);
  made.style.left = `${Math.round(x)}px`;
  made.style.top = `${Math.round(y)}px`;
  return made;
}

/** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {Box} box @param {string} colour */
function paintRing(pen, scene, { left, right, top, bottom }, colour, outset = 2) {
  for (const [stroke, width, gap] of /** @type {const} */ ([
    [scene.palette.surface, 1, 1.5],
    [colour, 2, 0],
  ])) {
    const grow = outset - gap;
    pen.strokeStyle = stroke;
    pen.lineWidth = width;
    pen.strokeRect(left - grow, top - grow, Math.max(right - left - 1, 1) + 2 * grow, bottom - top + 2 * grow);
  }
}

/**
 * The boxes of a real span in the replay's rows.
 * @param {Scene} scene @param {number} span
 */
function replayedBoxes(scene, span) {
  return scene.rows.flatMap((row) =>
    (row.replayed ?? [])
      .filter((replayed) => replayed.span === span)
      .map(({ start, duration }) => boxIn(scene, row, { start, end: start + duration })),
  );
}

/** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {Edge} edge @param {string} colour */
function paintEdge(pen, scene, edge, colour) {
  const [from, to] = [boxOf(scene, edge.from), boxOf(scene, edge.to)];
  if (!from || !to) return [];
  pen.strokeStyle = colour;
  pen.lineWidth = 2;
  pen.setLineDash(edge.kind === "missing" ? [5, 4] : []);
  // Within a lane the two often touch, and an arrow between their ends would have no length.
  const inset = (/** @type {Box} */ box) => (from.top === to.top ? Math.min((box.right - box.left) / 2, 30) : 0);
  const [fromX, toX] = [from.right - inset(from), to.left + inset(to)];
  const middle = paintArrow(pen, from, fromX, to, toX, 8);
  pen.setLineDash([]);
  const isRoomy = Math.abs(from.top - to.top) > 40;
  const y = isRoomy ? middle.y : Math.max(from.bottom, to.bottom) + (from.top === to.top ? 25 : 15);
  const x = isRoomy && Math.abs(fromX - toX) < 170 ? Math.max(fromX, toX) + 75 : middle.x;
  if (Math.max(fromX, toX) < 0 || Math.min(fromX, toX) > scene.view.width) return [];
  return [caption(`edge ${edge.kind}`, EDGE_CAPTIONS[edge.kind], Math.max(70, Math.min(x, scene.view.width - 70)), y)];
}

/**
 * Measures, on the replay's heading, how much sooner its GPU work ends than the same work really did.
 * @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {Replay} replay
 */
function paintGain(pen, scene, replay) {
  const heading = scene.rows.find((row) => row.kind === "replay");
  const work = replay.spans.filter(({ lane, duration }) => replay.lanes[lane].kind === "stream" && duration);
  const start = hull(work.map((span) => ({ start: span.start, end: span.start + span.duration }))).end;
  const { end } = hull(work.flatMap(({ span }) => (span === null ? [] : [scene.trace.interval(span)])));
  if (!heading || !(end > start)) return [];
  const { left, right, middle } = boxIn(scene, heading, { start, end });
  if (right < 0 || left > scene.view.width) return [];
  pen.fillStyle = scene.palette.good;
  pen.fillRect(left, middle - 1, right - left, 2);
  for (const x of [left, right - 2]) pen.fillRect(x, middle - 6, 2, 12);
  return [caption("gain", `this stretch ends ${durationText(end - start)} sooner`, Math.max(left - 6, 200), middle)];
}

/** @param {CanvasRenderingContext2D} pen @param {Scene} scene */
function paintFinding(pen, scene) {
  const { finding, picture } = scene.state;
  if (!finding || !picture) return [];
  const colour = scene.palette.severities[finding.severity];
  const { edge, replay, spans } = picture;
  for (const span of new Set([...spans, edge?.from ?? null, edge?.to ?? null])) {
    if (span === null) continue;
    for (const box of [boxOf(scene, span), ...replayedBoxes(scene, span)]) if (box) paintRing(pen, scene, box, colour);
  }
  /** @type {{x: number, y: number}[]} */
  const taken = [];
  const badges = spans.flatMap((span, site) => {
    const box = span === null ? null : boxOf(scene, span);
    if (!box || box.right < 0 || box.left > scene.view.width) return [];
    const spot = { x: Math.max(box.left - 13, 10), y: box.middle };
    while (taken.some(({ x, y }) => y === spot.y && Math.abs(x - spot.x) < BADGE_WIDTH)) spot.x += BADGE_WIDTH;
    taken.push(spot);
    return [caption("badge", `${site + 1}`, spot.x, spot.y)];
  });
  return [
    ...(edge ? paintEdge(pen, scene, edge, colour) : []),
    ...(replay ? paintGain(pen, scene, replay) : []),
    ...badges,
  ];
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Scene} scene
 * @returns {HTMLElement[]} The captions to lay over the canvas.
 */
export function paintChoice(pen, scene) {
  const captions = paintFinding(pen, scene);
  const { span } = scene.state;
  if (span !== NONE) {
    for (const box of [boxOf(scene, span), ...replayedBoxes(scene, span)]) {
      if (box) paintRing(pen, scene, box, scene.palette.text);
    }
  }
  return captions;
}
