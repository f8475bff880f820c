// The pane on the selected span.

import { spanKind, spanTime } from "./describe.js";
import { button, byId, definitions, element, fill } from "./dom.js";
import { grouped } from "./format.js";
import { sourceView, stackView } from "./source.js";
import { NONE } from "./unpack.js";

/** @import {State} from "./state.js" */

const MOST_LINKS = 5;

/** @param {State} state @param {number[]} spans */
function links(state, spans) {
  const real = spans.filter((span) => span !== NONE);
  const buttons = real
    .slice(0, MOST_LINKS)
    .map((span) => button("link", () => state.reveal(span), state.trace.label(span).name));
  return [...buttons, real.length > MOST_LINKS && `and ${grouped(real.length - MOST_LINKS)} more`];
}

/** @param {State} state */
function selectionView(state) {
  const { trace, span, followers } = state;
  const { name, detail } = trace.label(span);
  const { frames, site } = trace.stack(span);
  const lane = trace.lane(span);
  const close = button("close", () => state.select(NONE), "×");
  close.ariaLabel = "Clear the selection";
  return [
    close,
    element("h2", "name", name),
    element("p", "muted", ...spanKind(trace, span)),
    definitions([
      ["When", spanTime(trace, span)],
      ["Lane", element("span", "lane", lane.name), lane.device !== null && `, device ${lane.device}`],
      ["Process", trace.data.processes.length > 1 && trace.data.processes[lane.process].name],
      ["Detail", detail],
      ["Call", ...links(state, [trace.columns.call[span]])],
      ["Work", ...links(state, followers.work)],
      ["Waits for", ...links(state, [trace.columns.record[span]])],
      ["Awaited by", ...links(state, followers.waits)],
    ]),
    ...(site ? sourceView(site, trace.data.root) : []),
    stackView(frames, trace.data.root),
  ];
}

/** @param {State} state */
export function attachSelection(state) {
  const pane = byId("selection");
  state.on("selection", () => {
    pane.hidden = state.span === NONE;
    fill(pane, pane.hidden ? [] : selectionView(state));
  });
}
