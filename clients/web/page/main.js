// Joins the parts of the page.

import { call } from "./api.js";
import { Look } from "./controls.js";
import { element, find, reporting, showError } from "./dom.js";
import { Files, listenForDrops } from "./files.js";
import { ModelChoice } from "./model.js";
import { isOutputOption, Output } from "./output.js";
import { Preview } from "./preview.js";
import { Queue } from "./queue.js";
import { Viewer } from "./viewer.js";

/** @typedef {import("./api.js").StoredFile} StoredFile */

async function start() {
  /** @type {[import("./api.js").Table, StoredFile[]]} */
  const [table, stored] = await Promise.all([call("GET", "options"), call("GET", "files")]);
  const preview = new Preview(new Viewer());
  const look = new Look(table.options.filter((option) => !isOutputOption(option)), table.profiles, update);
  const output = new Output(table.options, update);
  const files = new Files(stored, update);
  const queue = new Queue((options) => look.apply(options));
  const model = new ModelChoice(() => {
    update();
    preview.refresh();
  });

  /** Shows the controls that count for the file in view, and returns their options. */
  function settings() {
    const file = files.current;
    /** @type {import("./controls.js").Situation} */
    const situation = {
      builtin: model.isBuiltin,
      moves: !file || file.frames > 1,
      hdr: Boolean(file && file.hdr),
      valueOf: (key) => (look.field(key) ? look : output).valueOf(key),
    };
    return { look: look.show(situation), output: output.show(situation) };
  }

  function update() {
    if (files.current !== preview.file) output.clearRange();
    const chosen = settings();
    find("enqueue", HTMLButtonElement).disabled = !files.current;
    element("enqueue-all").hidden = files.all.length < 2;
    element("enqueue-all").textContent = `All ${files.all.length} files`;
    const hasNoLook = Boolean(chosen.output.no_render);
    for (const id of ["look", "more"]) element(id).toggleAttribute("inert", hasNoLook);
    preview.show(files.current, hasNoLook ? { intensity: 0 } : chosen.look);
  }

  /** @param {StoredFile[]} wanted */
  async function enqueue(wanted) {
    const chosen = settings();
    const shown = files.current;
    for (const file of wanted) {
      const isSameKind = shown && file.frames > 1 === shown.frames > 1;
      // Y4M, as of the noisy sample, is huge, and no browser plays it.
      const format = /\.y4m$/i.test(file.name) ? { extension: "mp4" } : undefined;
      const own = isSameKind ? chosen.output : Output.forOtherKind(chosen.output);
      const options = { ...(own.no_render ? undefined : chosen.look), ...format, ...own };
      await queue.change("POST", `files/${file.id}/jobs`, options);
    }
    element("jobs").scrollTop = 0;
    element("queue").scrollIntoView({ block: "nearest" });
  }

  element("enqueue").onclick = reporting(() => enqueue(files.current ? [files.current] : []));
  element("enqueue-all").onclick = reporting(() => enqueue([...files.all]));
  listenForDrops((dropped) => {
    const dll = dropped.find((file) => /\.dll$/i.test(file.name));
    if (dll) model.choose(dll).catch(showError);
    files.add(dropped.filter((file) => file !== dll));
  });
  settings();
  await model.load();
}

start().catch(showError);
