// The files that have been dropped on the page, and which of them is shown.

import { call, send, upload } from "./api.js";
import { element, find, make, reporting, showError, withProgress } from "./dom.js";

/** @typedef {import("./api.js").StoredFile} StoredFile */

export class Files {
  /**
   * @param {StoredFile[]} stored
   * @param {() => void} onChange
   */
  constructor(stored, onChange) {
    this.all = stored;
    /** @type {StoredFile | undefined} */
    this.current = stored[stored.length - 1];
    this.onChange = onChange;
    const input = find("file-input", HTMLInputElement);
    element("add-files").onclick = element("choose-files").onclick = () => input.click();
    input.onchange = () => {
      this.add(Array.from(input.files || []));
      input.value = "";
    };
    element("sample").onclick = reporting(() => this.addSample(0));
    element("noisy-sample").onclick = reporting(() => this.addSample(1));
    this.draw();
  }

  /** @param {File[]} files */
  async add(files) {
    let isFirst = true;
    for (const [place, file] of files.entries()) {
      const title = `Adding ${file.name}${files.length > 1 ? `, ${place + 1} of ${files.length}` : ""}`;
      try {
        this.all.push(await withProgress(title, (report, signal) => upload("POST", "files", file, report, signal)));
        this.select(isFirst ? this.all[this.all.length - 1] : this.current);
        isFirst = false;
      } catch (error) {
        if (error instanceof DOMException) return;
        showError(error);
      }
    }
  }

  /** @param {number} noisy */
  async addSample(noisy) {
    const buttons = ["sample", "noisy-sample"].map((id) => find(id, HTMLButtonElement));
    for (const button of buttons) button.disabled = true;
    try {
      this.all.push(await call("POST", "files/sample", { noisy }));
    } finally {
      for (const button of buttons) button.disabled = false;
    }
    this.select(this.all[this.all.length - 1]);
    element("stage").focus({ preventScroll: true });
  }

  /** @param {StoredFile} file */
  async remove(file) {
    const place = this.all.indexOf(file);
    this.all.splice(place, 1);
    this.select(file === this.current ? this.all[place] || this.all[place - 1] : this.current);
    if (!this.current) element("choose-files").focus();
    await send("DELETE", `files/${file.id}`);
  }

  /** @param {StoredFile | undefined} file */
  select(file) {
    this.current = file;
    this.draw();
    this.onChange();
  }

  /** @param {StoredFile} file */
  makeTab(file) {
    const name = make("button", { className: "quiet", title: file.name, onclick: () => this.select(file) }, file.name);
    const remove = make("button", { className: "quiet", title: "Remove from this page" }, "×");
    remove.onclick = reporting(() => this.remove(file));
    name.setAttribute("aria-current", String(file === this.current));
    remove.setAttribute("aria-label", `Remove ${file.name}`);
    return make("li", {}, name, remove);
  }

  draw() {
    const list = element("files");
    const hadFocus = list.contains(document.activeElement);
    list.replaceChildren(...this.all.map((file) => this.makeTab(file)));
    element("welcome").hidden = Boolean(this.current);
    element("shelf").hidden = element("viewer").hidden = !this.current;
    const current = list.querySelector("[aria-current=true]");
    if (!(current instanceof HTMLElement) || !current.parentElement) return;
    current.parentElement.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (hadFocus) current.focus();
  }
}

/** @param {(files: File[]) => void} onDrop */
export function listenForDrops(onDrop) {
  const cover = element("drop");
  /** @param {DragEvent} event */
  const hasFiles = (event) => Boolean(event.dataTransfer && event.dataTransfer.types.includes("Files"));
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    cover.hidden = false;
  });
  addEventListener("dragleave", () => (cover.hidden = true));
  addEventListener("drop", (event) => {
    if (!hasFiles(event) || !event.dataTransfer) return;
    event.preventDefault();
    cover.hidden = true;
    onDrop(Array.from(event.dataTransfer.files));
  });
  document.addEventListener("paste", (event) => {
    if (event.clipboardData && event.clipboardData.files.length) onDrop(Array.from(event.clipboardData.files));
  });
}
