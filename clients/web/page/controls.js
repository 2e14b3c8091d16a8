// The controls of the look. They are made from the server's option table, so a new row appears under More by itself.

import { element, make, sentence } from "./dom.js";

/**
 * @typedef {import("./api.js").Option} Option
 * @typedef {import("./api.js").Query} Query
 * @typedef {import("./api.js").Value} Value
 *
 * @typedef {object} Situation
 * @property {boolean} builtin
 * @property {boolean} moves
 * @property {boolean} hdr
 * @property {(key: string) => Value | undefined} valueOf
 *
 * What the table does not say of an option.
 * @typedef {object} Presentation
 * @property {string} [label]
 * @property {boolean} [main] outside More
 * @property {[number, number]} [slider] the useful part of its range; the box beside it takes the rest
 * @property {Record<string, string>} [words] what its choices are called
 * @property {(situation: Situation) => boolean} [when] whether it has any effect
 */

/** @param {string} key */
const titleOf = (key) => key.charAt(0).toUpperCase() + key.slice(1).replace(/[-_]/g, " ");

/** One option, as a slider with a box, a box alone, a menu or a tick box. */
export class Field {
  /**
   * @param {Option} option
   * @param {Presentation} presentation
   * @param {(field: Field) => void} onChange
   */
  constructor(option, presentation, onChange) {
    this.option = option;
    this.presentation = presentation;
    this.value = option.initial;
    const id = `option-${option.key}`;
    const help = make("small", { id: `${id}-help` }, sentence(option.help));
    this.label = make("label", { id: `${id}-label`, htmlFor: id }, presentation.label || titleOf(option.key));
    this.inputs = this.makeInputs();
    this.inputs[0].id = id;
    this.root = make("div", { className: "field", title: sentence(option.help) }, this.label, ...this.inputs, help);
    this.root.dataset.key = option.key;
    for (const input of this.inputs) {
      input.setAttribute("aria-labelledby", this.label.id);
      input.setAttribute("aria-describedby", help.id);
      input.oninput = input.onchange = () => this.take(input) && onChange(this);
      // A number that was left unfinished or out of range gives way to the one in force.
      input.onblur = () => this.set(this.value);
    }
    this.set(option.initial);
  }

  /** @returns {(HTMLInputElement | HTMLSelectElement)[]} */
  makeInputs() {
    const { type, low, high } = this.option;
    if (type === "switch") return [make("input", { type: "checkbox" })];
    if (type === "choice") return [make("select", {}, ...this.makeChoices(this.option.words || []))];
    const whole = type === "integer";
    const box = make("input", { type: "number", min: `${low}`, max: `${high}`, step: whole ? "1" : "any" });
    if (!this.presentation.slider) return [box];
    const [min, max] = this.presentation.slider.map(String);
    return [box, make("input", { type: "range", min, max, step: whole ? "1" : "0.05" })];
  }

  /** @param {string[]} words */
  makeChoices(words) {
    const names = this.presentation.words || {};
    return words.map((word) => make("option", { value: word }, names[word] || titleOf(word)));
  }

  /**
   * Returns whether the value has changed.
   * @param {HTMLInputElement | HTMLSelectElement} input
   */
  take(input) {
    const isEmpty = input.value === "";
    if (!input.validity.valid || (isEmpty && this.option.initial !== "")) return false;
    const plain = input instanceof HTMLSelectElement || isEmpty;
    const value = plain ? input.value : input.type === "checkbox" ? input.checked : Number(input.value);
    const differs = value !== this.value;
    this.set(value, input);
    return differs;
  }

  /**
   * @param {Value} value
   * @param {HTMLElement} [source] an input that is being typed in, and so is left as it is
   */
  set(value, source) {
    this.value = value;
    for (const input of this.inputs.filter((each) => each !== source)) {
      if (input instanceof HTMLInputElement && input.type === "checkbox") input.checked = value === true;
      else input.value = String(value);
    }
  }

  /**
   * Takes a value as a job or the browser has stored it, unless it is not one of this option's.
   * @param {string} text
   */
  read(text) {
    const { type, words = [], low = 0, high = 0 } = this.option;
    if (type === "switch") this.set(text === "true");
    else if (words.includes(text)) this.set(text);
    else if (type !== "choice" && Number(text) >= low && Number(text) <= high) this.set(Number(text));
  }
}

/**
 * Shows the fields that have an effect, and returns those of them that differ from `usual`.
 * @param {Field[]} fields
 * @param {Situation} situation
 * @param {Query} usual
 */
export function showFields(fields, situation, usual = {}) {
  const isGraded = [1, 2].includes(Number(situation.valueOf("style_index")));
  /** @type {Query} */
  const query = {};
  for (const { option, presentation, root, value } of fields) {
    const isUsed = !situation.builtin || option.builtin === "used" || (option.builtin === "used-by-grade" && isGraded);
    const differs = value !== (option.key in usual ? usual[option.key] : option.initial);
    root.hidden = !isUsed || (presentation.when ? !presentation.when(situation) : false);
    root.classList.toggle("changed", differs);
    if (differs && !root.hidden) query[option.key] = value;
  }
  return query;
}

/** @param {Situation} situation */
export const moves = (situation) => situation.moves;

/** @type {Record<string, Presentation>} */
const LOOK = {
  profile: { main: true },
  intensity: { main: true, slider: [0, 1] },
  local_structure: { main: true, slider: [0, 2] },
  local_tone: { main: true, slider: [0, 2] },
  mask_from: { main: true, label: "Apply to", words: { none: "The whole picture", background: "All but people" } },
  auto_mask: { main: true, label: "Treat skin apart" },
  skin_structure: { main: true, slider: [-1, 2], when: (situation) => situation.valueOf("auto_mask") === true },
  detail_strength: { main: true, slider: [0, 2] },
  colour_strength: { main: true, slider: [0, 2] },
  transfer_strength: { main: true, label: "HDR strength", slider: [0, 2], when: (situation) => situation.hdr },
  paper_white: { label: "Paper white, in nits", when: (situation) => situation.hdr },
  style_index: { label: "Style number" },
  passes: { slider: [1, 8] },
  processing_scale: { slider: [0.25, 2] },
  warmup: { label: "Warm-up", slider: [0, 16] },
  motion: { when: moves, words: { auto: "Estimate it", zero: "Assume none" } },
  scene_cut: { slider: [0, 1], when: moves },
  // These are for mask files, which the page does not take.
  mask_is_skin: { when: () => false },
  strict_mask: { when: () => false },
};

const STORAGE_KEY = "look 1";

export class Look {
  /**
   * @param {Option[]} options
   * @param {Record<string, Query>} profiles
   * @param {() => void} onChange
   */
  constructor(options, profiles, onChange) {
    this.profiles = profiles;
    this.onChange = onChange;
    const order = Object.keys(LOOK).reverse();
    this.fields = options
      .sort((a, b) => order.indexOf(b.key) - order.indexOf(a.key))
      .map((option) => new Field(option, LOOK[option.key] || {}, (field) => this.changed(field)));
    for (const field of this.fields) element(field.presentation.main ? "look" : "more").append(field.root);
    this.load(Object.fromEntries(new URLSearchParams(sessionStorage.getItem(STORAGE_KEY) || "")));
    element("reset").onclick = () => this.apply({});
    element("explain").onclick = () => {
      element("explain").setAttribute("aria-pressed", String(element("settings").classList.toggle("explained")));
    };
  }

  /** @param {string} key */
  field(key) {
    return this.fields.find((field) => field.option.key === key);
  }

  /** @param {string} key */
  valueOf(key) {
    const field = this.field(key);
    return field && field.value;
  }

  /** The controls that the chosen profile sets. */
  preset() {
    return this.profiles[String(this.valueOf("profile"))];
  }

  /** @param {Record<string, string | Value>} values */
  readAll(values) {
    for (const field of this.fields) if (field.option.key in values) field.read(String(values[field.option.key]));
  }

  /** @param {Field} field */
  changed(field) {
    if (field.option.key === "profile") this.readAll(this.preset());
    this.onChange();
  }

  /** @param {Record<string, string>} options */
  load(options) {
    for (const field of this.fields) field.set(field.option.initial);
    this.readAll({ profile: options.profile });
    this.readAll({ ...this.preset(), ...options });
  }

  /** @param {Record<string, string>} options */
  apply(options) {
    this.load(options);
    this.onChange();
  }

  /**
   * Shows the controls that count, and returns the options that give this look.
   * @param {Situation} situation
   */
  show(situation) {
    const structure = this.field("local_structure");
    if (structure) structure.label.textContent = situation.builtin ? "Noise removal" : "Local structure";
    const query = showFields(this.fields, situation, this.preset());
    const pairs = Object.entries(query).map(([key, value]) => [key, String(value)]);
    sessionStorage.setItem(STORAGE_KEY, new URLSearchParams(pairs).toString());
    return query;
  }
}
