// The run as a whole, and what the trace could not see.

import { element, prose } from "./dom.js";
import { durationText, grouped } from "./format.js";

/** @import {Trace} from "./trace.js" */

/** @param {string} value @param {string} name */
function figure(value, name) {
  return element("li", "", element("strong", "", value), element("span", "muted", name));
}

/** @param {string} className @param {string} title @param {string[]} sentences */
function sentenceList(className, title, sentences) {
  const items = sentences.map((sentence) => element("li", "", ...prose(sentence)));
  return items.length > 0 && element("div", className, element("h3", "", title), element("ul", "sentences", ...items));
}

/** @param {Trace} trace */
export function summaryView({ data, extent, count }) {
  const { summary, findings, cleared } = data.report;
  const figures = element(
    "ul",
    "figures",
    figure(grouped(summary.operations), summary.operations === 1 ? "operation" : "operations"),
    figure(grouped(summary.processes), summary.processes === 1 ? "process" : "processes"),
    data.axis === "time" && count > 0 && figure(durationText(extent.end - extent.start), "traced"),
    cleared.length > 0 && figure(grouped(cleared.length), "cleared by --exact"),
    !!summary.saving_ns && figure(durationText(summary.saving_ns), "saved by all fixes"),
  );
  return [
    element(
      "div",
      "account",
      element("h2", "", "Summary"),
      figures,
      findings.length > 0 && element("p", "muted", "Choose a finding to see it on the timeline."),
      summary.exact_command && element("h3", "", "To prove or clear the suspects"),
      summary.exact_command && element("pre", "source command", summary.exact_command),
      element("p", "muted", `Written by cuaudit ${data.version}`),
    ),
    element(
      "div",
      "caveats",
      sentenceList("remarks", "About this timeline", data.remarks),
      sentenceList("blind-spots", "What the trace could not see", summary.blind_spots),
    ),
  ];
}
