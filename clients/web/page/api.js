// The server's routes, which docs/web.md describes.

import { formatBytes } from "./dom.js";

/**
 * @typedef {string | number | boolean} Value
 * @typedef {Record<string, Value>} Query
 *
 * @typedef {object} Option
 * @property {string} key
 * @property {"switch" | "integer" | "number" | "choice"} type
 * @property {"frame" | "stream" | "job"} scope
 * @property {"used" | "ignored" | "used-by-grade"} builtin
 * @property {string} help
 * @property {Value} initial
 * @property {number} [low]
 * @property {number} [high]
 * @property {string[]} [words]
 *
 * @typedef {{options: Option[], profiles: Record<string, Query>}} Table
 * @typedef {{source: "default" | "page" | "command-line", builtin?: boolean, device?: string, message?: string}} Model
 * @typedef {{max_upload_bytes: number, free_bytes: number}} Limits
 *
 * @typedef {object} StoredFile
 * @property {string} id
 * @property {string} name
 * @property {number} width
 * @property {number} height
 * @property {number} aspect
 * @property {number} start
 * @property {number} rate
 * @property {number} frames
 * @property {boolean} hdr
 *
 * @typedef {object} Job
 * @property {string} id
 * @property {string} name
 * @property {"queued" | "running" | "done" | "failed" | "cancelled"} state
 * @property {Record<string, string>} options
 * @property {string} command
 * @property {number} frames
 * @property {number} expected_frames
 * @property {number} seconds
 * @property {number} [fps]
 * @property {number} [seconds_left]
 * @property {string} message
 * @property {string} warnings
 * @property {{name: string, type: string, bytes: number}} [output]
 */

const token = new URLSearchParams(location.search).get("token") || "";
const GONE = "nr-client web does not answer; start it again, and open the new address that it prints";

/**
 * @param {string} path
 * @param {Query} query
 */
function address(path, query) {
  const text = new URLSearchParams(Object.entries(query).map(([key, value]) => [key, String(value)])).toString();
  return `/api/${path}${text && "?"}${text}`;
}

/**
 * For a link or a player, which can send no header.
 * @param {Job} job
 */
export const outputAddress = (job) => address(`jobs/${job.id}/output`, { token });

/**
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal | null} signal
 */
export async function send(method, path, query = {}, signal = null) {
  const headers = { Authorization: `Bearer ${token}` };
  const reply = await fetch(address(path, query), { method, headers, signal }).catch((error) => {
    throw signal && signal.aborted ? error : new Error(GONE);
  });
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<any>}
 */
export const call = async (method, path, query = {}) => (await send(method, path, query)).json();

/**
 * A browser shows no reply that comes while it is still sending, so the size is checked first.
 * @param {File} file
 */
async function checkSize(file) {
  /** @type {Limits} */
  const limits = await call("GET", "limits");
  const size = `${file.name} has ${formatBytes(file.size)}`;
  if (file.size > limits.max_upload_bytes) {
    throw new Error(`${size}, over the limit of ${formatBytes(limits.max_upload_bytes)}; raise it with --max-upload`);
  }
  if (file.size > limits.free_bytes) {
    throw new Error(`${size}, and the disk has room for ${formatBytes(limits.free_bytes)}; delete some files or jobs`);
  }
}

/**
 * fetch() cannot tell how far an upload has come.
 * @param {string} method
 * @param {string} path
 * @param {File} file
 * @param {(share: number) => void} report
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function upload(method, path, file, report, signal) {
  await checkSize(file);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, address(path, { name: file.name }));
    request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => report(event.loaded / (event.total || 1));
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else reject(new Error(request.response.error));
    };
    request.onerror = () => reject(new Error(`${file.name} could not be sent; for a folder, drop the files in it`));
    request.onabort = () => reject(new DOMException("cancelled", "AbortError"));
    signal.onabort = () => request.abort();
    request.send(file);
  });
}
