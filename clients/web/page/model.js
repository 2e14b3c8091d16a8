// Says which model is in use, and lets the user put in their own.

import { call, upload } from "./api.js";
import { element, find, reporting, sentence, showError, withProgress } from "./dom.js";

/** @typedef {import("./api.js").Model} Model */

/** @param {Model} model */
function describe(model) {
  if (model.message) return sentence(`the model cannot be used: ${model.message}`);
  return `${model.builtin ? "Built-in model, which removes noise" : "Your model"} · ${model.device}`;
}

export class ModelChoice {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.isBuiltin = true;
    const input = find("model-input", HTMLInputElement);
    element("choose-model").title = "NVIDIA's look needs your own nvngx_dlssnr.dll. No code in it is run.";
    element("choose-model").onclick = () => input.click();
    element("forget-model").onclick = reporting(async () => this.show(await call("DELETE", "model")));
    input.onchange = () => {
      if (input.files && input.files.length) this.choose(input.files[0]).catch(showError);
      input.value = "";
    };
  }

  async load() {
    this.show(await call("GET", "model"));
  }

  /** @param {File} file */
  async choose(file) {
    const title = `Loading ${file.name}`;
    this.show(await withProgress(title, (report, signal) => upload("PUT", "model", file, report, signal)));
  }

  /** @param {Model} model */
  show(model) {
    this.isBuiltin = model.builtin !== false;
    element("model").textContent = describe(model);
    element("model").classList.toggle("bad", Boolean(model.message));
    element("choose-model").hidden = model.source === "command-line";
    element("choose-model").textContent = model.builtin ? "Use your DLL…" : "Change…";
    element("forget-model").hidden = model.source !== "page";
    this.onChange();
  }
}
