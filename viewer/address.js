// Keeps `#finding=FINGERPRINT` and the chosen finding in step.

import { byId, element } from "./dom.js";
import { findingLink } from "./findings.js";
import { NONE } from "./unpack.js";

/** @import {State} from "./state.js" */

/** @param {State} state */
export function attachAddress(state) {
  const follow = () => {
    const wanted = new URLSearchParams(location.hash.slice(1)).get("finding");
    const index = state.trace.data.report.findings.findIndex((finding) => finding.fingerprint === wanted);
    state.chooseFinding(index < 0 ? NONE : index);
    if (wanted && index < 0) {
      byId("details").prepend(element("p", "problem", `This report has no finding ${wanted}. It may have been fixed.`));
    }
  };
  state.on("finding", () => history.replaceState(null, "", state.finding ? findingLink(state.finding) : "#"));
  addEventListener("hashchange", follow);
  if (location.hash) follow();
}
