// Keeps the viewer's pictures up with the file, the frame and the look.
//
// A settled picture takes several runs of the network, so a draft of one run comes first. One request is under way
// at a time. A draft is always let finish, so that a slider that keeps moving keeps getting pictures; the next
// request is then for wherever the slider has got to. A settled picture that is no longer wanted is given up.

import { send } from "./api.js";
import { element, find, isAbort, isTaken, messageOf, setText } from "./dom.js";

/**
 * @typedef {import("./api.js").Query} Query
 * @typedef {import("./api.js").StoredFile} StoredFile
 */

/** Where a settled picture takes less than this, a draft would only flicker. */
const QUICK_MS = 100;

/** How long the controls must rest before a slow picture is begun. */
const REST_MS = 150;

/** @param {number} seconds */
function formatTime(seconds) {
  const hundredths = Math.round(seconds * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

/** @param {Blob} blob */
async function decode(blob) {
  const picture = new Image();
  picture.alt = "";
  picture.src = URL.createObjectURL(blob);
  try {
    await picture.decode();
  } finally {
    URL.revokeObjectURL(picture.src);
  }
  return picture;
}

export class Preview {
  /** @param {import("./viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.slider = find("frame", HTMLInputElement);
    /** @type {StoredFile | undefined} */
    this.file = undefined;
    /** @type {Query} */
    this.look = {};
    /** The file and frame of the original that is shown. */
    this.shownPlace = "";
    this.isStale = false;
    this.isWorking = false;
    this.settling = new AbortController();
    this.settledMs = Infinity;

    this.slider.oninput = () => this.refresh();
    element("preview-again").onclick = () => this.refresh();
    addEventListener("keydown", (event) => {
      const step = { ",": -1, ".": 1 }[event.key];
      if (!step || isTaken(event)) return;
      const old = this.slider.value;
      this.slider.stepUp(step);
      if (this.slider.value !== old) this.refresh();
    });
  }

  /**
   * @param {StoredFile | undefined} file
   * @param {Query} look
   */
  show(file, look) {
    if (file === this.file && JSON.stringify(look) === JSON.stringify(this.look)) return;
    if (file && file !== this.file) this.open(file);
    this.file = file;
    this.look = look;
    this.refresh();
  }

  /** @param {StoredFile} file */
  open(file) {
    this.viewer.reset(file);
    this.shownPlace = "";
    this.settledMs = Infinity;
    this.slider.max = String(file.frames - 1);
    this.slider.value = "0";
    element("timeline").hidden = file.frames === 1;
    const rate = file.frames > 1 ? ` · ${Number(file.rate.toFixed(3))} frames/s` : "";
    setText(element("facts"), `${file.width} × ${file.height}${rate}${file.hdr ? " · HDR" : ""}`);
  }

  refresh() {
    if (this.file) {
      const { start, rate, frames } = this.file;
      const frame = this.slider.valueAsNumber;
      // Figure spaces keep the slider's length the same.
      const number = String(frame + 1).padStart(String(frames).length, "\u2007");
      setText(element("time"), `${formatTime(start + frame / rate)} · ${number} of ${frames}`);
      this.slider.setAttribute("aria-valuetext", `frame ${frame + 1} of ${frames}`);
    }
    this.isStale = true;
    this.settling.abort();
    this.setState("rendering", "Rendering…");
    if (!this.isWorking) this.work();
  }

  /**
   * @param {"rendering" | "draft" | "settled" | "failed"} state
   * @param {string} text
   */
  setState(state, text) {
    element("stage").dataset.state = state;
    element("failure").hidden = state !== "failed";
    setText(element("status"), state === "failed" ? "" : text);
    setText(element("failure-text"), state === "failed" ? text : "");
  }

  async work() {
    this.isWorking = true;
    while (this.isStale && this.file) {
      this.isStale = false;
      await this.catchUp(this.file).catch((error) => {
        if (!isAbort(error) && !this.isStale) this.setState("failed", messageOf(error));
      });
    }
    this.isWorking = false;
  }

  /**
   * Stops as soon as what it was asked for is stale.
   * @param {StoredFile} file
   */
  async catchUp(file) {
    const frame = this.slider.valueAsNumber;
    const wanted = { frame, ...this.look };
    const place = `${file.id} ${frame}`;
    if (place !== this.shownPlace) {
      this.viewer.show("before", await this.fetchPicture(file, "original", { frame }, null));
      // The result of another frame would be no comparison.
      this.viewer.show("after", null);
      this.shownPlace = place;
      if (this.isStale) return;
    }
    if (this.settledMs > QUICK_MS) {
      this.viewer.show("after", await this.fetchPicture(file, "preview", { ...wanted, history: 0, warmup: 0 }, null));
      if (this.isStale) return;
      this.setState("draft", "Draft, settling…");
      await this.rest();
      if (this.isStale) return;
    }
    this.settling = new AbortController();
    const began = performance.now();
    const signal = this.settledMs > QUICK_MS ? this.settling.signal : null;
    this.viewer.show("after", await this.fetchPicture(file, "preview", wanted, signal));
    this.settledMs = performance.now() - began;
    if (!this.isStale) this.setState("settled", "");
  }

  /** Ends early if something changes. */
  rest() {
    this.settling = new AbortController();
    return new Promise((resolve) => {
      this.settling.signal.onabort = resolve;
      setTimeout(resolve, REST_MS);
    });
  }

  /**
   * @param {StoredFile} file
   * @param {"original" | "preview"} kind
   * @param {Query} query
   * @param {AbortSignal | null} signal
   */
  async fetchPicture(file, kind, query, signal) {
    const picture = await decode(await (await send("GET", `files/${file.id}/${kind}`, query, signal)).blob());
    if (file !== this.file) throw new DOMException("another file is shown", "AbortError");
    return picture;
  }
}
