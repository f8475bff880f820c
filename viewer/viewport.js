// The stretch of the axis that is on screen.

/** @import {Interval} from "./types.js" */

const MARGIN = 0.01;

export class Viewport {
  /**
   * @param {Interval} extent
   * @param {number} shortest The least length to which it zooms.
   * @param {() => void} onChange
   */
  constructor(extent, shortest, onChange) {
    const margin = Math.max((extent.end - extent.start) * MARGIN, shortest / 2);
    this.bounds = { start: extent.start - margin, end: extent.end + margin };
    this.shortest = shortest;
    this.onChange = onChange;
    this.start = this.bounds.start;
    this.length = this.bounds.end - this.bounds.start;
    this.width = 1;
  }

  get end() {
    return this.start + this.length;
  }

  get perPixel() {
    return this.length / this.width;
  }

  /** @param {number} position */
  x(position) {
    return (position - this.start) / this.perPixel;
  }

  /** @param {number} x */
  position(x) {
    return this.start + x * this.perPixel;
  }

  /** @param {number} length */
  #allowed(length) {
    return Math.min(Math.max(length, this.shortest), this.bounds.end - this.bounds.start);
  }

  /** @param {number} middle */
  centre(middle, length = this.length) {
    this.length = this.#allowed(length);
    this.start = Math.max(this.bounds.start, Math.min(middle - this.length / 2, this.bounds.end - this.length));
    this.onChange();
  }

  /** @param {Interval} interval @param {number} share How much of the width it takes. */
  fit({ start, end }, share) {
    this.centre((start + end) / 2, (end - start) / share);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.centre(this.position(this.width / 2 + pixels));
  }

  /** @param {number} factor Above 1 zooms in. What is at `x` stays there. */
  zoom(factor, x = this.width / 2) {
    const length = this.#allowed(this.length / factor);
    this.centre(this.position(x) + length * (0.5 - x / this.width), length);
  }
}
