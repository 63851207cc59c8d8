// What the node sends. The Go types of package console say what each field means.

/**
 * @typedef {object} Cluster
 * @property {string} addr
 * @property {string} health
 * @property {boolean} stale
 * @property {number} surveyed
 * @property {Status | null} status
 * @property {{severity: string, what: string, advice: string, link?: string}[]} attention
 * @property {{name: string, nodes: Member[]}[]} domains
 * @property {{name: string, hidden: boolean}[]} keyspaces
 * @property {(Keyed & {keyspace: string, range: number, share: number, requests_per_second: number})[]} hot
 */

/**
 * @typedef {object} Status
 * @property {string} cluster
 * @property {number} ranges
 * @property {number} replicas
 * @property {string} survive
 * @property {number} keyspaces
 * @property {number} keys
 * @property {number} bytes
 * @property {unknown[]} changes
 */

/**
 * @typedef {object} Member
 * @property {number} id
 * @property {string} addr
 * @property {string} state
 * @property {string} standing
 * @property {string} locality
 * @property {number} weight
 * @property {number} replicas
 * @property {number} leaders
 * @property {number} bytes
 * @property {number} disk_free_bytes
 * @property {number} disk_capacity_bytes
 * @property {number} reads_per_second
 * @property {number} writes_per_second
 */

/**
 * @typedef {object} KeyRange
 * @property {number} id
 * @property {string} keyspace
 * @property {string} [start]
 * @property {string} [start_base64]
 * @property {string} [end]
 * @property {string} [end_base64]
 * @property {number} [partition]
 * @property {number} [end_partition]
 * @property {string} state
 * @property {number} leader
 * @property {number[]} replicas
 * @property {number[]} silent
 * @property {boolean} short
 * @property {string} [unmet]
 * @property {number} keys
 * @property {number} bytes
 * @property {number} reads_per_second
 * @property {number} writes_per_second
 * @property {{phase: string, from?: number, to?: number, copied_bytes: number}} [progress]
 * @property {boolean} [reads_spread]
 */

/**
 * @typedef {object} Activity
 * @property {number} start
 * @property {number} end
 * @property {number[]} reads
 * @property {number[]} writes
 * @property {{median: number[], p99: number[]}} read_latency
 * @property {{median: number[], p99: number[]}} write_latency
 * @property {Band[]} bands
 * @property {number} omitted
 */

/**
 * @typedef {object} Band
 * @property {string} keyspace
 * @property {number} ranges
 * @property {HeatRow[]} rows
 * @property {{at: number, since: number}[]} boundaries
 * @property {{at: number, since: number, what: string, reason: string}[]} splits
 */

/** @typedef {{key?: string, key_base64?: string}} Keyed */
/** @typedef {Keyed & {partition?: number, rates: number[]}} HeatRow */
/** @typedef {Keyed & {value?: string, value_base64?: string, revision: string, absent?: boolean}} KeyRecord */
/** @typedef {{time: string, kind: string, range?: number, what: string, reason: string}} ClusterEvent */

/**
 * @template T
 * @typedef {{offset: number, size: number, total: number, items: T[]}} Page
 */

/**
 * One of the page's tabs. Show is called at each refresh, and draws nothing once its signal has aborted.
 * @typedef {object} View
 * @property {HTMLElement} root
 * @property {(cluster: Cluster, query: URLSearchParams, signal: AbortSignal) => Promise<void> | void} show
 */

export {};
