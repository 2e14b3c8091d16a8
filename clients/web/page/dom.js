// Small helpers for the document. Text only ever enters it as text, never as markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export const element = (id) => find(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Leaves text that is the same alone, since a change would end a selection and be read aloud again.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * The server's messages are written to follow a program's name.
 * @param {string} text
 */
export function sentence(text) {
  // A first word with a dot, a dash or a digit in it is a name, and keeps its case.
  const begun = text.replace(/^[a-z](?=[a-z]*[ ,:])/, (letter) => letter.toUpperCase());
  return /(^|[.?…])$/.test(begun) ? begun : `${begun}.`;
}

/** @param {unknown} error */
export const messageOf = (error) => sentence(error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const isAbort = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * It stays until it is dismissed.
 * @param {unknown} error
 */
export function showError(error) {
  if (isAbort(error)) return;
  const close = make("button", { className: "quiet" }, "Dismiss");
  const notice = make("div", { className: "notice bad" }, make("p", {}, messageOf(error)), close);
  close.onclick = () => notice.remove();
  element("notices").append(notice);
}

/**
 * Shows a bar with a Cancel button while the work goes on.
 * @template T
 * @param {string} title
 * @param {(report: (share: number) => void, signal: AbortSignal) => Promise<T>} work
 */
export async function withProgress(title, work) {
  const stop = new AbortController();
  const bar = make("progress", { value: 0 });
  const cancel = make("button", { className: "quiet", onclick: () => stop.abort() }, "Cancel");
  const notice = make("div", { className: "notice" }, make("p", {}, title), cancel, bar);
  bar.setAttribute("aria-label", title);
  element("notices").append(notice);
  try {
    return await work((share) => (bar.value = share), stop.signal);
  } finally {
    notice.remove();
  }
}

/**
 * A handler whose failure is shown.
 * @param {() => Promise<unknown>} action
 */
export const reporting = (action) => () => void action().catch(showError);

/**
 * Whether a key belongs to the control that has the focus, or to the browser.
 * @param {KeyboardEvent} event
 */
export function isTaken(event) {
  const target = event.target;
  const types = target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type === "number");
  return types || event.ctrlKey || event.metaKey || event.altKey || find("player", HTMLDialogElement).open;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = Math.min(Math.max(Math.floor(Math.log2(bytes + 1) / 10), 1), 4);
  const size = bytes / 1024 ** power;
  return `${size.toFixed(size < 10 ? 1 : 0)} ${"KMGT"[power - 1]}iB`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  const whole = Math.max(Math.round(seconds), 1);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
