// The axis above the lanes.

import { UNITS_PER_CALL, positionText } from "./format.js";
import { freshPen } from "./scene.js";

/** @import {Scene} from "./scene.js" */

const LEAST_TICK_PIXELS = 105;

/**
 * The least of 1, 2 or 5 times a power of ten that is no less than `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
}

/** @param {Scene} scene */
export function ticks({ view, trace }) {
  const finest = trace.data.axis === "order" ? UNITS_PER_CALL : 1;
  const step = roundStep(Math.max(view.perPixel * LEAST_TICK_PIXELS, finest));
  const positions = [];
  for (let tick = Math.max(0, Math.floor(view.start / step)); tick * step <= view.end; tick++)
    positions.push(tick * step);
  return { step, positions };
}

/** @param {HTMLCanvasElement} canvas @param {Scene} scene */
export function paintRuler(canvas, scene) {
  const { view, palette, trace } = scene;
  const pen = freshPen(canvas, palette);
  const { step, positions } = ticks(scene);
  const height = canvas.clientHeight;
  for (const position of positions) {
    const x = Math.round(view.x(position));
    pen.fillStyle = palette.rule;
    pen.fillRect(x, 6, 1, height);
    pen.fillStyle = palette.muted;
    if (x >= 0) pen.fillText(positionText(trace.data.axis, position, step, view.end), x + 5, height / 2 + 1);
  }
}
