// Starts the viewer. If it cannot, the text report stays, under the reason.

import { attachAddress } from "./address.js";
import { attachControls, showView } from "./controls.js";
import { attachDetails } from "./details.js";
import { byId, fill } from "./dom.js";
import { FindingList } from "./findings.js";
import { printable } from "./format.js";
import { showLegend } from "./legend.js";
import { showMachine } from "./machine.js";
import { attachPointer } from "./pointer.js";
import { attachSearch } from "./search.js";
import { attachSelection } from "./selection.js";
import { State } from "./state.js";
import { followSystemTheme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { Trace } from "./trace.js";
import { unpack } from "./unpack.js";

async function start() {
  const { data, columns } = await unpack();
  const trace = new Trace(data, columns);
  const state = new State(trace);
  followSystemTheme(state);
  document.title = printable(`${data.title} – cuaudit`);
  fill(byId("title"), [data.title]);
  showLegend(trace);
  showMachine(data);
  attachDetails(state);
  attachSelection(state);
  attachSearch(state);
  const list = new FindingList(state);
  // Before the timeline listens, since it can only frame a finding while it is shown.
  state.on("finding", () => showView("timeline"));
  const timeline = new Timeline(state);
  attachPointer(timeline);
  attachControls(timeline, list);
  byId("notice").hidden = true;
  byId("app").hidden = false;
  attachAddress(state);
  await new Promise(requestAnimationFrame);
}

/** @param {string} text */
function notify(text) {
  fill(byId("notice"), [text]);
  byId("notice").hidden = false;
}

const plain = document.getElementById("plain");
document.body.dataset.state = "loading";
notify("Reading the trace…");
start().then(
  () => {
    plain?.remove();
    document.body.dataset.state = "ready";
  },
  (error) => {
    byId("app").hidden = true;
    notify(`The timeline cannot be read: ${error.message}. Write it again with "cuaudit report --format html".`);
    document.body.dataset.state = "failed";
  },
);
