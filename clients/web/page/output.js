// The controls that only a job has: its format, its range and its frame rate.

import { Field, moves, showFields } from "./controls.js";
import { element } from "./dom.js";

/**
 * @typedef {import("./api.js").Option} Option
 * @typedef {import("./controls.js").Presentation} Presentation
 */

const VIDEOS = ["mp4", "mkv", "mov", "webm", "gif"];
const STILLS = ["png", "jpg", "webp", "avif", "tif", "exr"];
const FORMAT_NAMES = { "": "Automatic", webm: "WebM", webp: "WebP", jpg: "JPEG", tif: "TIFF", exr: "OpenEXR" };

/** @param {import("./controls.js").Situation} situation */
const multiplies = (situation) => situation.moves && situation.valueOf("interpolate") !== 1;

/** @type {Record<string, Presentation>} */
const OUTPUT = {
  extension: {
    main: true,
    label: "Format",
    words: { ...Object.fromEntries([...VIDEOS, ...STILLS].map((word) => [word, word.toUpperCase()])), ...FORMAT_NAMES },
  },
  quality: { main: true },
  interpolate: { main: true, label: "Multiply the frames by", slider: [1, 8], when: moves },
  fps: { main: true, label: "Or set the frame rate", when: (now) => now.moves && !multiplies(now) },
  slow_motion: { main: true, label: "As slow motion", when: multiplies },
  no_render: {
    main: true,
    label: "Only make frames, with no look",
    when: (now) => multiplies(now) || (now.moves && now.valueOf("fps") !== ""),
  },
  start: { label: "Start, in seconds", when: moves },
  end: { label: "End, in seconds", when: moves },
  drop_unfit: { label: "Drop what the format cannot hold" },
};

/** @param {Option} option */
export const isOutputOption = (option) => option.scope === "job" || option.key in OUTPUT;

export class Output {
  /**
   * @param {Option[]} options
   * @param {() => void} onChange
   */
  constructor(options, onChange) {
    /** @type {Field[]} */
    this.fields = [];
    for (const [key, presentation] of Object.entries(OUTPUT)) {
      const option = options.find((each) => each.key === key);
      if (!option) continue;
      // These may be left empty.
      const initial = ["extension", "fps", "start", "end"].includes(key) ? "" : option.initial;
      const field = new Field({ ...option, initial }, presentation, onChange);
      element(presentation.main ? "output" : "more-output").append(field.root);
      this.fields.push(field);
    }
    /** @type {string[]} */
    this.formats = [];
  }

  /** @param {string} key */
  valueOf(key) {
    const field = this.fields.find((each) => each.option.key === key);
    return field && field.value;
  }

  /** One file's range would cut the next one short, unseen. */
  clearRange() {
    for (const field of this.fields) if (["start", "end"].includes(field.option.key)) field.set("");
  }

  /**
   * Shows the controls that count, and returns their options.
   * @param {import("./controls.js").Situation} situation
   */
  show(situation) {
    const format = this.fields[0];
    const formats = situation.moves ? VIDEOS : STILLS;
    if (formats !== this.formats) {
      this.formats = formats;
      format.inputs[0].replaceChildren(...format.makeChoices(["", ...formats]));
      format.set(formats.includes(String(format.value)) ? format.value : "");
    }
    return showFields(this.fields, situation);
  }

  /**
   * The options of the kind of file that is not being shown: a video's mean nothing to a still.
   * @param {import("./api.js").Query} query
   */
  static forOtherKind(query) {
    return Object.fromEntries(Object.entries(query).filter(([key]) => ["quality", "drop_unfit"].includes(key)));
  }
}
