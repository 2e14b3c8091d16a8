// The list of jobs. Each row is updated in place, so that the focus and any selection stay where they are.

import { call, outputAddress, send } from "./api.js";
import {
  counted, element, find, formatBytes, formatDuration, make, messageOf, reporting, sentence, setText,
} from "./dom.js";

/** @typedef {import("./api.js").Job} Job */

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 3000;
const CONFIRM_MS = 4000;
const DROP_UNFIT = "tick “Drop what the format cannot hold”, under Output and More, and add it again";

/** @param {Job} job */
const isActive = (job) => job.state === "queued" || job.state === "running";

/** @param {Job} job */
function describe(job) {
  const frames = job.expected_frames ? `${job.frames} of ${job.expected_frames} frames` : counted(job.frames, "frame");
  const left = job.seconds_left ? ` · ${formatDuration(job.seconds_left)} left` : "";
  const size = job.output ? ` · ${formatBytes(job.output.bytes)}` : "";
  switch (job.state) {
    case "queued":
      return "Waiting";
    case "running":
      return job.fps ? `${frames} · ${job.fps.toFixed(1)} frames/s${left}` : "Starting…";
    case "done":
      return `${counted(job.frames, "frame")} in ${formatDuration(job.seconds)}${size}`;
    case "cancelled":
      return job.frames ? `Cancelled after ${frames}` : "Cancelled";
    default:
      return "Failed";
  }
}

/** @param {Job} job */
function play(job) {
  if (!job.output) return;
  const content = element("player-content");
  const src = outputAddress(job);
  const player = job.output.type.startsWith("image/")
    ? make("img", { src, alt: job.output.name })
    : make("video", { src, controls: true, autoplay: true, loop: true });
  player.onerror = () => content.replaceChildren("This browser cannot show that format. Download it instead.");
  content.replaceChildren(player);
  setText(element("player-title"), job.output.name);
  find("player", HTMLDialogElement).showModal();
}

class Row {
  /**
   * @param {Job} job
   * @param {Queue} queue
   */
  constructor(job, queue) {
    this.job = job;
    /**
     * @param {string} text
     * @param {string} className
     * @param {() => Promise<unknown>} action
     */
    const button = (text, className, action) => make("button", { className, onclick: reporting(action) }, text);
    this.download = make("a", { className: "download button primary", href: outputAddress(job), download: "" });
    this.download.append("Download");
    this.view = button("View", "view", async () => play(this.job));
    this.cancel = button("Cancel", "cancel", () => queue.change("POST", `jobs/${job.id}/cancel`));
    this.retry = button("Retry", "retry", () => queue.change("POST", `jobs/${job.id}/retry`));
    this.remove = button("Delete", "delete quiet", async () => {
      if (this.confirm()) await queue.change("DELETE", `jobs/${job.id}`);
    });
    const copy = button("Copy", "quiet", async () => {
      await navigator.clipboard.writeText(this.job.command);
      flash(copy, "Copied");
    });
    const reuse = button("Use this look", "reuse quiet", async () => queue.onReuse(this.job.options));

    this.state = make("span", { className: "state" });
    this.bar = make("progress");
    this.bar.setAttribute("aria-label", `Progress of ${job.name}`);
    this.message = make("p", { className: "message" });
    this.warnings = make("p", { className: "warnings" });
    this.command = make("code");
    this.actions = make("div", { className: "actions row" });
    this.actions.append(this.download, this.view, this.retry, this.cancel, this.remove);
    const title = make("div", { className: "title" }, make("strong", {}, job.name), " ", this.state);
    const command = make("div", { className: "command" }, this.command, copy, reuse);
    this.root = make("li", { className: "job" }, title, this.actions, this.bar, this.message, this.warnings, command);
    this.root.dataset.id = job.id;
  }

  /** Work that would be lost takes a second press. */
  confirm() {
    const isSure = this.remove.textContent !== "Delete" || (this.job.frames === 0 && !this.job.output);
    if (!isSure) flash(this.remove, "Really delete?");
    return isSure;
  }

  /** @param {Job} job */
  update(job) {
    const focused = document.activeElement;
    this.job = job;
    this.root.dataset.state = job.state;
    setText(this.state, describe(job));
    setText(this.message, sentence(job.message.replace("give --drop-unfit", DROP_UNFIT)));
    setText(this.warnings, job.warnings.split("\n").map(sentence).join("\n"));
    setText(this.command, job.command);
    this.bar.hidden = job.state !== "running";
    this.bar.value = job.frames / (job.expected_frames || Infinity);
    this.download.hidden = this.view.hidden = !job.output;
    this.cancel.hidden = !isActive(job);
    this.retry.hidden = isActive(job) || job.state === "done";
    const next = this.actions.querySelector(":not([hidden])");
    const hasLostFocus = focused instanceof HTMLElement && focused.hidden && this.root.contains(focused);
    if (hasLostFocus && next instanceof HTMLElement) next.focus();
  }
}

/**
 * Changes a button's text for a moment.
 * @param {HTMLElement} button
 * @param {string} text
 */
function flash(button, text) {
  const usual = button.textContent;
  if (usual === text) return;
  button.textContent = text;
  setTimeout(() => (button.textContent = usual), CONFIRM_MS);
}

export class Queue {
  /** @param {(options: Record<string, string>) => void} onReuse */
  constructor(onReuse) {
    this.onReuse = onReuse;
    /** @type {Map<string, Row>} */
    this.rows = new Map();
    this.timer = 0;
    this.polls = 0;
    const player = find("player", HTMLDialogElement);
    element("close-player").onclick = () => player.close();
    player.onclose = () => element("player-content").replaceChildren();
    this.poll();
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {import("./api.js").Query} query
   */
  async change(method, path, query = {}) {
    try {
      await send(method, path, query);
    } finally {
      await this.poll();
    }
  }

  async poll() {
    const own = ++this.polls;
    clearTimeout(this.timer);
    /** @type {Job[] | Error} */
    const jobs = await call("GET", "jobs").catch((error) => error);
    if (own !== this.polls) return;
    element("offline").hidden = Array.isArray(jobs);
    if (Array.isArray(jobs)) this.draw(jobs);
    else setText(element("offline"), messageOf(jobs));
    const isBusy = Array.isArray(jobs) && jobs.some(isActive);
    this.timer = setTimeout(() => this.poll(), isBusy ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  /** @param {Job[]} jobs oldest first; the newest is shown at the top */
  draw(jobs) {
    const ids = new Set(jobs.map((job) => job.id));
    for (const [id, row] of this.rows) {
      if (ids.has(id)) continue;
      if (row.root.contains(document.activeElement)) element("queue-title").focus();
      row.root.remove();
      this.rows.delete(id);
    }
    for (const job of jobs) {
      const row = this.rows.get(job.id) || new Row(job, this);
      if (!row.root.isConnected) element("jobs").prepend(row.root);
      this.rows.set(job.id, row);
      row.update(job);
    }
    const counts = ["running", "queued", "done", "failed", "cancelled"]
      .map((state) => `${jobs.filter((job) => job.state === state).length} ${state}`)
      .filter((count) => !count.startsWith("0"));
    setText(element("queue-summary"), counts.join(" · ") || "Empty");
    const running = jobs.find((job) => job.state === "running" && job.expected_frames);
    document.title = `${running ? `${Math.floor((100 * running.frames) / running.expected_frames)}% · ` : ""}nr-server`;
  }
}
