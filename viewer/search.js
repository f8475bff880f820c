// Finds spans by name, detail or source place, and steps through them in time.

import { byId, typedById } from "./dom.js";
import { counted, fullPlace, grouped, printable } from "./format.js";

/** @import {State} from "./state.js" */
/** @import {Data} from "./types.js" */

/** @param {Data} data */
function searchableLabels({ labels, stacks, frames, root }) {
  const places = stacks.map(({ site }) => {
    const frame = site === null ? null : frames[site];
    return frame ? `${fullPlace(frame, root)} ${frame.function ?? ""}` : "";
  });
  return labels.map(({ name, detail, stack, category }) =>
    // The path repeats the names of the spans on it.
    category.startsWith("path_")
      ? ""
      : printable(`${name}\n${detail ?? ""}\n${stack === null ? "" : places[stack]}`).toLowerCase(),
  );
}

/**
 * Selects the match that follows the selected span in time, or precedes it, and wraps around.
 * @param {State} state @param {Int32Array} matches @param {1 | -1} direction
 */
function step(state, matches, direction) {
  const { start } = state.trace.columns;
  const order = (/** @type {number} */ a, /** @type {number} */ b) => start[a] - start[b] || a - b;
  const current = matches.includes(state.span) ? state.span : null;
  let [next, first] = [-1, matches[0]];
  for (const span of matches) {
    if (order(span, first) * direction < 0) first = span;
    if (current === null || order(span, current) * direction <= 0) continue;
    if (next < 0 || order(span, next) * direction < 0) next = span;
  }
  const chosen = next < 0 ? first : next;
  state.reveal(chosen);
  const rank = matches.reduce((earlier, span) => earlier + Number(order(span, chosen) <= 0), 0);
  byId("matches").textContent = `${grouped(rank)} of ${grouped(matches.length)}`;
}

/** @param {State} state */
export function attachSearch(state) {
  const { trace } = state;
  const input = typedById("search", HTMLInputElement);
  /** @type {string[] | undefined} */
  let texts;
  const search = () => {
    const query = input.value.trim().toLowerCase();
    texts ??= searchableLabels(trace.data);
    const isMatch = texts.map((text) => text.includes(query));
    const matches = query ? trace.filter((span) => isMatch[trace.columns.label[span]]) : null;
    byId("matches").textContent = matches ? counted(matches.length, "match", "matches") : "";
    state.setMatches(matches);
  };
  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && state.matches?.length) step(state, state.matches, event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    input.value = "";
    search();
    byId("scroller").focus();
  });
}
