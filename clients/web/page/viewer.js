// Shows the original and the result together: split, side by side, zoomed, or one in place of the other.

import { element, isTaken } from "./dom.js";

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {string} id of a group of radio buttons */
const buttonsOf = (id) => Array.from(element(id).querySelectorAll("input"));

/** @param {string} id */
const chosenIn = (id) => (buttonsOf(id).find((button) => button.checked) || { value: "" }).value;

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Viewer {
  constructor() {
    this.stage = element("stage");
    this.handle = element("handle");
    /** The picture's size in square pixels. */
    this.size = { width: 1, height: 1 };
    /** The point of the picture that is in the middle of a pane, from 0 to 1. */
    this.centre = { x: 0.5, y: 0.5 };
    /** Where the picture lies in a pane. */
    this.box = { left: 0, top: 0, width: 1, height: 1 };
    /** As a share of what can be seen of the picture. */
    this.split = 0.5;
    new ResizeObserver(() => this.layOut()).observe(this.stage);
    element("mode").onchange = element("zoom").onchange = () => this.layOut();
    this.listenToPointer();
    this.listenToKeys();
    this.listenForHolding();
  }

  /** @param {import("./api.js").StoredFile} file */
  reset(file) {
    this.size = { width: file.width * file.aspect, height: file.height };
    this.centre = { x: 0.5, y: 0.5 };
    for (const picture of Array.from(this.stage.querySelectorAll("img"))) picture.remove();
  }

  /**
   * @param {"before" | "after"} side
   * @param {HTMLImageElement | null} picture
   */
  show(side, picture) {
    const old = element(side).querySelector("img");
    if (old) old.remove();
    if (picture) element(side).append(picture);
    // Until there is a result, the original takes its place.
    if (side === "after") this.stage.classList.toggle("waiting", !picture);
    this.layOut();
  }

  /** The part of a pane's width that the picture covers. */
  visibleSpan() {
    return { left: Math.max(this.box.left, 0), width: Math.min(this.box.width, this.stage.clientWidth) };
  }

  layOut() {
    const zoom = Number(chosenIn("zoom"));
    this.stage.dataset.mode = chosenIn("mode");
    this.stage.classList.toggle("zoomed", zoom > 0);
    const pane = element("after").getBoundingClientRect();
    const scale = zoom / devicePixelRatio || Math.min(pane.width / this.size.width, pane.height / this.size.height);
    const width = this.size.width * scale;
    const height = this.size.height * scale;
    if (!width || !height) return;
    const margin = { x: Math.min(pane.width / width / 2, 0.5), y: Math.min(pane.height / height / 2, 0.5) };
    this.centre = { x: clamp(this.centre.x, margin.x, 1 - margin.x), y: clamp(this.centre.y, margin.y, 1 - margin.y) };
    const left = pane.width / 2 - this.centre.x * width;
    const top = pane.height / 2 - this.centre.y * height;
    this.box = { left, top, width, height };
    for (const picture of Array.from(this.stage.querySelectorAll("img"))) {
      for (const [side, length] of Object.entries(this.box)) picture.style.setProperty(side, `${length}px`);
    }
    const span = this.visibleSpan();
    this.stage.style.setProperty("--split", `${span.left + this.split * span.width}px`);
    this.handle.setAttribute("aria-valuenow", String(Math.round(100 * this.split)));
  }

  /** @param {number} share */
  moveSplit(share) {
    this.split = clamp(share, 0, 1);
    this.layOut();
  }

  /**
   * @param {number} x in pixels of the page
   * @param {number} y
   */
  pan(x, y) {
    this.centre = { x: this.centre.x + x / this.box.width, y: this.centre.y + y / this.box.height };
    this.layOut();
  }

  /** To actual pixels, or if those fit the pane already, to twice that. Or back. */
  toggleZoom() {
    const [fit, ...zooms] = buttonsOf("zoom");
    const shown = (this.box.width / this.size.width) * devicePixelRatio;
    const closer = zooms.find((button) => Number(button.value) > shown) || zooms[0];
    (fit.checked ? closer : fit).click();
  }

  listenToPointer() {
    const { stage } = this;
    stage.onpointerdown = (down) => {
      if (down.button !== 0 || (down.target instanceof Element && down.target.closest("#failure"))) return;
      const isZoomed = stage.classList.contains("zoomed");
      const splits = down.target === this.handle || (!isZoomed && stage.dataset.mode === "split");
      let last = down;
      stage.setPointerCapture(down.pointerId);
      stage.onpointermove = (event) => {
        const span = this.visibleSpan();
        if (splits) this.moveSplit((event.clientX - stage.getBoundingClientRect().left - span.left) / span.width);
        else this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
        last = event;
      };
    };
    stage.onpointerup = stage.onpointercancel = () => (stage.onpointermove = null);
    stage.ondblclick = (event) => {
      const after = element("after").getBoundingClientRect();
      const pane = event.clientX >= after.left ? after : stage.getBoundingClientRect();
      const { left, top, width, height } = this.box;
      this.centre = { x: (event.clientX - pane.left - left) / width, y: (event.clientY - pane.top - top) / height };
      this.toggleZoom();
    };
  }

  listenToKeys() {
    this.handle.onkeydown = (event) => {
      const [x, y] = ARROWS[event.key] || [0, 0];
      const step = { Home: -1, End: 1, PageDown: -0.1, PageUp: 0.1 }[event.key] || 0.02 * (x - y);
      if (!step || isTaken(event)) return;
      event.preventDefault();
      this.moveSplit(this.split + step);
    };
    this.stage.onkeydown = (event) => {
      const arrow = ARROWS[event.key];
      if (!arrow || event.target !== this.stage || !this.stage.classList.contains("zoomed") || isTaken(event)) return;
      event.preventDefault();
      this.pan(60 * arrow[0], 60 * arrow[1]);
    };
    addEventListener("keydown", (event) => {
      if (isTaken(event) || event.repeat) return;
      const modes = buttonsOf("mode");
      const key = event.key.toLowerCase();
      if (key === "z") this.toggleZoom();
      if (key === "s") modes[(modes.findIndex((button) => button.checked) + 1) % modes.length].click();
    });
  }

  listenForHolding() {
    const button = element("hold");
    /** @param {boolean} holds */
    const hold = (holds) => void this.stage.classList.toggle("holding", holds);
    /** @param {KeyboardEvent} event */
    const isHoldKey = (event) => (event.target === button ? /^(o| |enter)$/i : /^o$/i).test(event.key);
    addEventListener("keydown", (event) => isHoldKey(event) && !isTaken(event) && hold(true));
    addEventListener("keyup", (event) => isHoldKey(event) && hold(false));
    addEventListener("blur", () => hold(false));
    button.onpointerdown = () => hold(true);
    button.onpointerup = button.onpointerleave = button.onblur = () => hold(false);
  }
}
