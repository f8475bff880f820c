// Decides what of a finding must be on screen.

import { replayedStretch } from "./replay.js";
import { hull } from "./trace.js";
import { NONE } from "./unpack.js";

/** @import {Trace} from "./trace.js" */
/** @import {Interval, Picture} from "./types.js" */

/** What is only context may widen the view by this factor at most. */
const CONTEXT_STRETCH = 3;
const NEIGHBOURS = 3;
/** In lengths of the span itself, which thus stays wide enough to see. */
const FARTHEST_NEIGHBOUR = 20;

/** @param {Interval} interval */
function lengthOf({ start, end }) {
  return end - start;
}

/**
 * A span with a few of its lane's others, unless those are far off.
 * @param {Trace} trace @param {number} span
 */
export function surroundings(trace, span) {
  const lane = trace.lane(span);
  const own = trace.interval(span);
  const reach = lengthOf(own) ? lengthOf(own) * FARTHEST_NEIGHBOUR : Infinity;
  const before = trace.interval(Math.max(lane.first, span - NEIGHBOURS)).start;
  const after = trace.interval(Math.min(lane.end - 1, span + NEIGHBOURS)).end;
  const margin = Math.min(reach, Math.max(own.start - before, after - own.end));
  return { start: own.start - margin, end: own.end + margin };
}

/**
 * `laneChoices` goes from all the lanes that matter to the fewest that will do.
 * Null if none of the finding's operations is in the timeline.
 * @param {Trace} trace @param {Picture} picture
 */
export function frameFinding(trace, { spans, edge, replay }) {
  const sites = spans.flatMap((span) => (span === null ? [] : [span]));
  const core = edge ? [edge.from, edge.to] : sites.slice(0, 1);
  if (!core.length) return null;
  const originals = replay?.spans.map(({ span }) => span) ?? [];
  const calls = core.map((span) => trace.columns.call[span]).filter((call) => call !== NONE);
  let interval = hull(core.map((span) => trace.interval(span)));
  if (replay) interval = hull([interval, replayedStretch(trace, replay)]);
  if (new Set(core).size === 1 && !replay) interval = surroundings(trace, core[0]);
  const longest = lengthOf(interval) * CONTEXT_STRETCH;
  for (const span of [...sites, ...calls]) {
    const wider = hull([interval, trace.interval(span)]);
    if (lengthOf(wider) <= longest) interval = wider;
  }
  const lanesOf = (/** @type {number[]} */ some) => [...new Set(some.map((span) => trace.lane(span)))];
  const laneChoices = [[...core, ...sites, ...calls, ...originals], [...core, ...sites, ...calls], core].map(lanesOf);
  return { interval, process: trace.lane(core[0]).process, laneChoices };
}
