// Questions about a finding's replayed schedule.

import { hull } from "./trace.js";

/** @import {Trace} from "./trace.js" */
/** @import {Replay, ReplayedSpan} from "./types.js" */

/** @param {ReplayedSpan} replayed */
export function replayedInterval({ start, duration }) {
  return { start, end: start + duration };
}

/**
 * What the replay covers, in both schedules.
 * @param {Trace} trace @param {Replay} replay
 */
export function replayedStretch(trace, { spans }) {
  return hull(spans.flatMap((replayed) => [replayedInterval(replayed), trace.interval(replayed.span)]));
}

/**
 * From the end of the replayed GPU work to the end of the same work as it ran.
 * @param {Trace} trace @param {Replay} replay
 */
export function gain(trace, { lanes, spans }) {
  const work = spans.filter(({ lane, duration }) => lanes[lane].kind === "stream" && duration);
  return { start: hull(work.map(replayedInterval)).end, end: hull(work.map(({ span }) => trace.interval(span))).end };
}

/**
 * Spreads spans over as many rows as keep them from overlapping.
 * @param {ReplayedSpan[]} spans
 */
function pack(spans) {
  /** @type {ReplayedSpan[][]} */
  const rows = [];
  for (const span of [...spans].sort((a, b) => a.start - b.start)) {
    const free = rows.find((row) => replayedInterval(row[row.length - 1]).end <= span.start);
    if (free) free.push(span);
    else rows.push([span]);
  }
  return rows;
}

/**
 * The replay's lanes in the order of the real ones, each with its rows. Streams that the fix adds come last.
 * @param {Trace} trace @param {Replay} replay
 */
export function replayedLanes(trace, replay) {
  const lanes = replay.lanes.map(({ name }, index) => {
    const spans = replay.spans.filter((span) => span.lane === index);
    const real = trace.lane(spans[0].span);
    return { name, real, rows: pack(spans), rank: real.name === name ? real.first : trace.count + index };
  });
  return lanes.sort((a, b) => a.rank - b.rank);
}
