// The buttons, the keys and their help.

import { byId, element, fill, typedById } from "./dom.js";
import { toggleTheme } from "./theme.js";
import { NONE } from "./unpack.js";

/** @import {FindingList} from "./findings.js" */
/** @import {State} from "./state.js" */
/** @import {Timeline} from "./timeline.js" */

/**
 * @typedef {object} Shortcut
 * @property {string} shown The keys, as the help shows them.
 * @property {string} meaning
 * @property {Record<string, () => void>} actions By `KeyboardEvent.key`, in lower case.
 */

const ZOOM_STEP = 1.5;
const PAN_SHARE = 0.12;
const SCROLL_PIXELS = 52;
const LEAST_PANE_PIXELS = 80;
const GESTURES = [
  ["Drag", "Pan and scroll"],
  ["Ctrl+wheel", "Zoom at the pointer; so does a touchpad's pinch, or the wheel on the ruler"],
  ["Shift+wheel", "Pan"],
  ["Double-click", "Zoom to an operation, a device or a process"],
];

/**
 * Selects the neighbour of the selected span in its lane, or with none selected the first span on screen.
 * @param {Timeline} timeline @param {1 | -1} direction
 */
function stepInLane({ state, trace, scene, view }, direction) {
  if (state.span === NONE) {
    const stretches = scene.rows.flatMap(({ lane }) => (lane ? [trace.within(lane, view)] : []));
    const found = stretches.find(({ first, end }) => first < end);
    if (found) state.reveal(found.first);
    return;
  }
  const { first, end } = trace.lane(state.span);
  state.reveal(Math.max(first, Math.min(state.span + direction, end - 1)));
}

/** @param {State} state @param {number} site */
function revealSite(state, site) {
  const span = state.picture?.spans[site] ?? null;
  if (span !== null) state.reveal(span);
}

/**
 * @param {Timeline} timeline @param {FindingList} list
 * @returns {Shortcut[]}
 */
function shortcuts(timeline, list) {
  const { state, view, scroller } = timeline;
  const zoomIn = () => view.zoom(ZOOM_STEP);
  const zoomOut = () => view.zoom(1 / ZOOM_STEP);
  const left = () => view.pan(-view.width * PAN_SHARE);
  const right = () => view.pan(view.width * PAN_SHARE);
  const scroll = (/** @type {number} */ direction) => () => scroller.scrollBy(0, direction * SCROLL_PIXELS);
  const press = (/** @type {string} */ id) => () => byId(id).click();
  const sites = Object.fromEntries([..."123456789"].map((digit, site) => [digit, () => revealSite(state, site)]));
  const clear = () => (state.span === NONE ? state.chooseFinding(NONE) : state.select(NONE));
  return [
    { shown: "J K", meaning: "Next and previous finding", actions: { j: () => list.step(1), k: () => list.step(-1) } },
    { shown: "1…9", meaning: "Select the operation of the finding's site", actions: sites },
    {
      shown: "W S + −",
      meaning: "Zoom in and out",
      actions: { w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut },
    },
    { shown: "A D ← →", meaning: "Pan", actions: { a: left, arrowleft: left, d: right, arrowright: right } },
    { shown: "↑ ↓", meaning: "Scroll the lanes", actions: { arrowup: scroll(-1), arrowdown: scroll(1) } },
    { shown: "0", meaning: "Show the whole trace", actions: { 0: press("zoom-all") } },
    { shown: "F", meaning: "Zoom to the selection, or to the finding", actions: { f: () => timeline.showChoice() } },
    {
      shown: ", .",
      meaning: "Previous and next operation in the lane",
      actions: { ",": () => stepInLane(timeline, -1), ".": () => stepInLane(timeline, 1) },
    },
    {
      shown: "/",
      meaning: "Search; Enter and Shift+Enter step through the matches",
      actions: { "/": () => byId("search").focus() },
    },
    { shown: "C", meaning: "Highlight the critical path", actions: { c: press("critical") } },
    { shown: "T", meaning: "Light or dark", actions: { t: press("theme") } },
    { shown: "Esc", meaning: "Clear the selection, then the finding", actions: { escape: clear } },
    { shown: "?", meaning: "This help", actions: { "?": press("show-help") } },
  ];
}

/** @param {Timeline} timeline @param {FindingList} list */
function attachKeys(timeline, list) {
  const help = typedById("help", HTMLDialogElement);
  const all = shortcuts(timeline, list);
  const actions = new Map(all.flatMap((shortcut) => Object.entries(shortcut.actions)));
  const entries = [...all.map(({ shown, meaning }) => [shown, meaning]), ...GESTURES];
  const keyCaps = (/** @type {string} */ shown) => shown.split(" ").map((key) => element("kbd", "", key));
  fill(
    byId("shortcuts"),
    entries.flatMap(([shown, meaning]) => [element("dt", "", ...keyCaps(shown)), element("dd", "", meaning)]),
  );
  byId("show-help").addEventListener("click", () => help.showModal());
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || help.open || event.target instanceof HTMLInputElement) return;
    // The arrows still scroll any other pane that has the focus.
    const isElsewhere = byId("timeline-view").hidden || document.activeElement?.closest("#details, #selection");
    const action = actions.get(event.key.toLowerCase());
    if (!action || (isElsewhere && /^Arrow(Up|Down)$/.test(event.key))) return;
    event.preventDefault();
    action();
  });
}

function attachSplitter() {
  const [splitter, pane] = [byId("splitter"), byId("details")];
  splitter.addEventListener("pointerdown", (press) => {
    const height = pane.offsetHeight;
    press.preventDefault();
    splitter.setPointerCapture(press.pointerId);
    splitter.onpointermove = (event) => {
      pane.style.flexBasis = `${Math.max(LEAST_PANE_PIXELS, height + press.clientY - event.clientY)}px`;
    };
    splitter.onlostpointercapture = () => (splitter.onpointermove = null);
  });
}

/** @param {"timeline" | "machine"} shown */
export function showView(shown) {
  for (const name of ["timeline", "machine"]) {
    byId(`${name}-view`).hidden = name !== shown;
    byId(`show-${name}`).ariaPressed = String(name === shown);
  }
}

/** @param {Timeline} timeline @param {FindingList} list */
export function attachControls(timeline, list) {
  const { state, view } = timeline;
  const clicks = {
    "show-timeline": () => showView("timeline"),
    "show-machine": () => showView("machine"),
    theme: () => toggleTheme(state),
    "zoom-in": () => view.zoom(ZOOM_STEP),
    "zoom-out": () => view.zoom(1 / ZOOM_STEP),
    "zoom-all": () => timeline.showAll(),
    fold: () => timeline.toggleAll(),
    critical: () => state.toggleCritical(),
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  const critical = typedById("critical", HTMLButtonElement);
  critical.disabled = !state.trace.lanes.some((lane) => lane.kind === "path");
  if (critical.disabled)
    critical.title = "This trace has no critical path, which needs GPU times and a faithful replay";
  state.on("emphasis", () => (critical.ariaPressed = String(state.critical !== null)));
  attachKeys(timeline, list);
  attachSplitter();
}
