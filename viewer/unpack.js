// Reads what html.c put in the page. docs/timeline-data.md has the layout.

/** @import {Data, LaneData} from "./types.js" */

export const NONE = -1;

/** @param {string} id */
async function inflate(id) {
  const holder = document.getElementById(id);
  if (!holder) throw new Error(`its "${id}" element is missing`);
  holder.remove();
  try {
    const binary = atob(holder.textContent ?? "");
    const bytes = new Uint8Array(binary.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
  } catch (cause) {
    throw new Error(`its "${id}" element is damaged`, { cause });
  }
}

class NumberReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** One LEB128 number. It multiplies, since shifts stop at 32 bits. */
  next() {
    let value = 0;
    for (let scale = 1; this.at < this.bytes.length; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Error("its spans end early");
  }

  /**
   * @template {Float64Array | Uint32Array} Column
   * @param {Column} column
   */
  fill(column) {
    for (let span = 0; span < column.length; span++) column[span] = this.next();
    return column;
  }

  /** @param {number} count */
  links(count) {
    const column = new Int32Array(count);
    for (let span = 0, previous = 0; span < count; span++) {
      const zigzag = this.next() - 1;
      if (zigzag >= 0) previous += (zigzag >>> 1) ^ -(zigzag & 1);
      column[span] = zigzag >= 0 ? previous : NONE;
    }
    return column;
  }
}

/**
 * @param {Uint8Array} bytes
 * @param {LaneData[]} lanes
 */
function readColumns(bytes, lanes) {
  const count = lanes.reduce((sum, lane) => sum + lane.count, 0);
  const reader = new NumberReader(bytes);
  const start = reader.fill(new Float64Array(count));
  let first = 0;
  for (const lane of lanes) {
    for (let span = first + 1; span < first + lane.count; span++) start[span] += start[span - 1];
    first += lane.count;
  }
  const duration = reader.fill(new Float64Array(count));
  const label = reader.fill(new Uint32Array(count));
  const call = reader.links(count);
  const record = reader.links(count);
  const flags = reader.fill(new Uint32Array(count));
  if (reader.at !== bytes.length) throw new Error("its spans do not match its lanes");
  return { start, duration, label, call, record, flags };
}

/** @typedef {ReturnType<typeof readColumns>} Columns */

export async function unpack() {
  if (!("DecompressionStream" in window)) throw new Error("this browser is too old to decompress it");
  const [json, spans] = await Promise.all([inflate("data"), inflate("spans")]);
  /** @type {Data} */
  const data = JSON.parse(new TextDecoder().decode(json));
  return { data, columns: readColumns(spans, data.lanes) };
}
