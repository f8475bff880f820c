// The pane under the timeline: the chosen finding with its sites, or else the summary.

import { button, byId, definitions, element, fill, prose } from "./dom.js";
import { findingTags } from "./findings.js";
import { durationText } from "./format.js";
import { sourceView, stackView } from "./source.js";
import { summaryView } from "./summary.js";

/** @import {State} from "./state.js" */
/** @import {Data, Finding, Picture, Site} from "./types.js" */

/** @param {State} state @param {Site} site @param {number} index @param {number | null} span */
function siteView(state, site, index, span) {
  const { root } = state.trace.data;
  const content = [
    element(
      "div",
      "label",
      element("span", "badge", `${index + 1}`),
      element("span", "", ...prose(site.label ?? site.role)),
    ),
    ...sourceView(site, root),
  ];
  const head =
    span === null ? element("div", "head", ...content) : button("head", () => state.reveal(span), ...content);
  head.title = span === null ? "This site has no operation in the timeline" : "Select this operation";
  const range = site.range && element("div", "range muted", `In the range ${site.range}`);
  return element("li", "site", head, range, stackView(site.stack, root));
}

/** @param {Data["rules"][string] | undefined} rule */
function ruleView(rule) {
  if (!rule) return null;
  const entries = definitions([
    ["What", ...prose(rule.what)],
    ["Why", ...prose(rule.why)],
    ["Fix", ...prose(rule.fix)],
    ["Limits", ...prose(rule.limits ?? "")],
  ]);
  return element("details", "explanation", element("summary", "", "About this rule"), entries);
}

/** @param {State} state @param {Finding} finding @param {Picture} picture */
function findingView(state, finding, picture) {
  const marks = [finding.verdict, finding.conditional && "conditional", finding.unverified && "unverified"];
  const isDrawn = picture.spans.some((span) => span !== null);
  const account = element(
    "div",
    "account",
    element("div", "tags", ...findingTags(finding), ...marks.map((mark) => mark && element("span", "tag", mark))),
    element("h2", "", ...prose(finding.message)),
    definitions([
      ["Saves", !!finding.saving_ns && element("span", "saving", durationText(finding.saving_ns))],
      ["Fix", ...prose(finding.fix ?? "")],
      ["Details", ...finding.details.map((detail) => element("div", "detail", ...prose(detail)))],
      ["Tests", ...(finding.tests ?? []).map((test) => element("div", "", test))],
    ]),
    !isDrawn && element("p", "muted", "This finding has no operation in the timeline."),
    ruleView(state.trace.data.rules[finding.rule]),
  );
  const sites = finding.sites.map((site, index) => siteView(state, site, index, picture.spans[index] ?? null));
  return [account, element("ol", `sites ${finding.severity}`, ...sites)];
}

/** @param {State} state */
export function attachDetails(state) {
  const pane = byId("details");
  const show = () => {
    const { finding, picture } = state;
    fill(pane, finding && picture ? findingView(state, finding, picture) : summaryView(state.trace));
    pane.scrollTop = 0;
  };
  state.on("finding", show);
  state.on("selection", () => {
    pane.querySelectorAll(".site").forEach((site, index) => {
      site.classList.toggle("selected", state.picture?.spans[index] === state.span);
    });
  });
  show();
}
