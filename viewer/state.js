// What the user has chosen. The panes change it and listen to it, and know nothing of each other.

import { NONE } from "./unpack.js";

/** @import {Trace} from "./trace.js" */
/** @typedef {"finding" | "selection" | "reveal" | "emphasis" | "theme"} Topic */

export class State {
  #events = new EventTarget();

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.pictures = trace.data.pictures;
    this.findingIndex = NONE;
    this.span = NONE;
    /** @type {{work: number[], waits: number[]}} What points at the selected span. */
    this.followers = { work: [], waits: [] };
    /** @type {Int32Array | null} */
    this.matches = null;
    /** @type {Int32Array | null} */
    this.critical = null;
  }

  /** @param {Topic} topic @param {() => void} listener */
  on(topic, listener) {
    this.#events.addEventListener(topic, listener);
  }

  /** @param {Topic} topic */
  announce(topic) {
    this.#events.dispatchEvent(new Event(topic));
  }

  get finding() {
    return this.findingIndex === NONE ? null : this.trace.data.report.findings[this.findingIndex];
  }

  get picture() {
    return this.findingIndex === NONE ? null : this.pictures[this.findingIndex];
  }

  /** The spans that stand out while the rest fade, in ascending order. */
  get emphasis() {
    return this.matches ?? this.critical;
  }

  /** @param {number} index */
  chooseFinding(index) {
    this.select(NONE);
    this.findingIndex = index;
    this.announce("finding");
  }

  /** @param {number} span */
  select(span) {
    this.span = span;
    this.followers =
      span === NONE
        ? { work: [], waits: [] }
        : { work: this.trace.followers("call", span), waits: this.trace.followers("record", span) };
    this.announce("selection");
  }

  /**
   * Selects a span and brings it into view.
   * @param {number} span
   */
  reveal(span) {
    this.select(span);
    this.announce("reveal");
  }

  /** @param {Int32Array | null} matches */
  setMatches(matches) {
    this.matches = matches;
    this.announce("emphasis");
  }

  toggleCritical() {
    const { trace } = this;
    const onPath = trace.data.labels.map((label) => label.category.startsWith("path_"));
    const belongs = (/** @type {number} */ span) => trace.isCritical(span) || onPath[trace.columns.label[span]];
    this.critical = this.critical ? null : trace.filter(belongs);
    this.announce("emphasis");
  }
}
