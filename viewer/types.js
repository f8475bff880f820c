// The shapes of docs/timeline-data.md, docs/reports.md and docs/machine.md, as far as the viewer reads them.

/**
 * @typedef {object} Frame
 * @property {string | null} function
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} [source]
 * @property {string | null} module
 * @property {number | null} offset
 * @property {string | null} origin
 */

/** @typedef {{role: string, label: string | null, kernel: string | null, range: string | null}} SiteWords */
/** @typedef {Frame & SiteWords & {stack: Frame[]}} Site */
/** @typedef {"error" | "warning" | "note"} Severity */

/**
 * @typedef {object} Finding
 * @property {string} rule
 * @property {Severity} severity
 * @property {number} count
 * @property {string} fingerprint
 * @property {string} message
 * @property {string | null} fix
 * @property {string[]} details
 * @property {number | null} saving_ns
 * @property {number | null} step_saving_ns
 * @property {number | null} step_share
 * @property {string | null} verdict
 * @property {boolean} conditional
 * @property {boolean} unverified
 * @property {Site[]} sites
 * @property {string | null} [state]
 * @property {string[]} [tests]
 */

/**
 * @typedef {object} CopyClass
 * @property {string} name
 * @property {number} count
 * @property {number} bytes
 * @property {number | null} gpu_ns
 * @property {number | null} [best_ns]
 */

/**
 * @typedef {object} Summary
 * @property {number} operations
 * @property {number} processes
 * @property {number} errors
 * @property {number} warnings
 * @property {number} notes
 * @property {string[]} blind_spots
 * @property {number | null} saving_ns
 * @property {number} peak_device_bytes
 * @property {CopyClass[] | null} [copies]
 * @property {string | null} exact_command
 */

/**
 * @typedef {object} Measurement
 * @property {string} test
 * @property {number} device
 * @property {number | null} peer
 * @property {string} memory
 * @property {string} method
 * @property {boolean | null} peer_access
 * @property {number} bytes
 * @property {string} result
 * @property {string | null} problem
 * @property {number | null} median_ns
 * @property {number | null} gb_per_s
 */

/** @typedef {{ordinal: number, name: string, pci: string, note: string | null, problem: string | null}} ProbedDevice */
/** @typedef {{host: string, quick: boolean, devices: ProbedDevice[], measurements: Measurement[]}} Probe */

/**
 * @typedef {object} Phase
 * @property {string | null} name
 * @property {number} steps
 * @property {number} step_ns
 * @property {number} warm_up_steps
 * @property {number | null} busy_share
 * @property {Record<string, number> | null} idle_ns
 * @property {number | null} label
 */

/** @typedef {{start: number, bin: number, busy_ns: number[], unknown_ns: number[]}} Busy */
/** @typedef {{process: number, sentences: string[], phases: Phase[], busy: Busy | null}} Overview */

/**
 * @typedef {"steps" | "idle" | "path" | "ranges" | "code" | "inner_code" | "operators" | "thread" | "stream"
 *   | "allocated" | "tensors"} LaneKind
 */

/**
 * @typedef {object} LaneData
 * @property {number} process
 * @property {LaneKind} kind
 * @property {string} name
 * @property {string | null} alias
 * @property {number | null} device
 * @property {number} row
 * @property {number} count
 */

/** @typedef {LaneData & {first: number, end: number}} Lane It owns the spans from `first` to before `end`. */
/** @typedef {{name: string, category: string, detail: string | null, stack: number | null, bytes: number}} Label */
/** @typedef {{frames: number[], site: number | null, library_line: number | null, operator: string | null}} Stack */
/** @typedef {{lane: number, start: number, duration: number, span: number}} ReplayedSpan */
/** @typedef {{lanes: {name: string, kind: LaneKind}[], spans: ReplayedSpan[]}} Replay */
/** @typedef {{kind: "missing" | "needless", from: number, to: number}} Edge */
/** @typedef {{spans: (number | null)[], edge: Edge | null, replay: Replay | null}} Picture */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {string} version
 * @property {"pass" | "fail" | "incomplete"} verdict
 * @property {{summary: Summary, findings: Finding[], cleared: object[]}} report
 * @property {string | null} root
 * @property {Record<string, {what: string, why: string, fix: string, limits: string | null}>} rules
 * @property {"time" | "order"} axis
 * @property {string[]} remarks
 * @property {{name: string, like: number}[]} processes
 * @property {number[][]} collectives
 * @property {LaneData[]} lanes
 * @property {Label[]} labels
 * @property {Stack[]} stacks
 * @property {Frame[]} frames
 * @property {(Picture & {occurrences: number[][]})[]} pictures
 * @property {Overview | null} overview
 * @property {CopyClass[]} copies
 * @property {string[]} hidden
 * @property {Probe | null} probe
 */

/** @typedef {{start: number, end: number}} Interval */

export {};
