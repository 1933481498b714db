// Times, numbers, ids and the API's sentences, as people read them.
import { sentence } from "../api.js";
import { html, shared, useState } from "../html.js";
import { href } from "../route.js";

export const usesUtc = shared(localStorage.getItem("utc") === "yes");
export const timeZone = () => (usesUtc.get() ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone);

export function Time({ at }) {
  const isUtc = usesUtc.use();
  if (!at) return null;
  const moment = new Date(at);
  if (Number.isNaN(moment.getTime())) return html`<span>${at}</span>`;
  const shown = moment.toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23", timeZone: timeZone() });
  const utc = `${moment.toISOString().slice(0, 19).replace("T", " ")} UTC`;
  return html`<time datetime=${moment.toISOString()} title=${utc}>${isUtc ? utc : shown}</time>`;
}

export function duration(milliseconds) {
  const units = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];
  const [size, unit] = units.find(([each]) => milliseconds >= each) ?? [1, "ms"];
  return `${Number((Math.max(milliseconds, 0) / size).toFixed(size === 1 ? 0 : 1))} ${unit}`;
}

/** The number with commas between its thousands. It is handled as text, so it stays exact. */
export function grouped(number) {
  const [whole, fraction] = String(number).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

export function inWholeTokens(raw, decimals) {
  const digits = String(raw).padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  return `${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, "");
}

export const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;
export const spaced = (word) => word.replaceAll("_", " ");
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const shortId = (id) => id.slice(-8);
export const RunLink = ({ id }) => html`<a class="id" href=${href(`runs/${id}`)}>${shortId(id)}</a>`;

export function Copy({ text, what }) {
  const [isCopied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return navigator.clipboard && html`<button class="link small" aria-label=${`Copy ${what}`} onClick=${copy} onBlur=${() => setCopied(false)}>${isCopied ? "Copied" : "Copy"}</button>`;
}

const UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const MARKED = new RegExp(`((?:[Rr]un|[Aa]pproval) ${UUID}|\\d{4}-\\d\\d-\\d\\dT[\\d:.]+(?:Z|\\+00:00)|\`[^\`]+\`)`);

/** A text of the API, with its times made local, its runs and approvals linked, and its commands set apart. */
export function Prose({ text, isSentence = true }) {
  const parts = (isSentence ? sentence(text) : text).split(MARKED).map((part, place) => {
    if (place % 2 === 0) return part;
    if (part.startsWith("`")) return html`<code>${part.slice(1, -1)}</code>`;
    const [word, id] = part.split(" ");
    if (!id) return html`<${Time} at=${part} />`;
    return [`${word} `, html`<a class="id" href=${href(`${word.toLowerCase()}s/${id}`)}>${shortId(id)}</a>`];
  });
  return html`<span class="prose">${parts}</span>`;
}
