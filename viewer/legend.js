// The key to the colours that this trace uses.

import { swatch } from "./describe.js";
import { byId, element, fill } from "./dom.js";
import { CATEGORY_NAMES } from "./palette.js";

/** @import {Trace} from "./trace.js" */

/** @param {Trace} trace */
export function showLegend(trace) {
  const used = new Set(trace.data.labels.map((label) => label.category));
  const entries = Object.entries(CATEGORY_NAMES).filter(([category]) => used.has(category));
  const hasUntimed = trace.columns.flags.some((_, span) => trace.isUntimed(span));
  fill(byId("legend"), [
    ...entries.map(([category, name]) => element("li", "", swatch(category), name)),
    hasUntimed && element("li", "", element("span", "swatch untimed"), "No GPU time"),
  ]);
}
