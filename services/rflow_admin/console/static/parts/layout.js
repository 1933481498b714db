// What pages are made of.
import { html, useRef } from "../html.js";
import { route, setQuery } from "../route.js";
import { grouped, spaced } from "./text.js";

const TONES = {
  good: /^(completed|made|approved|healthy|OK|agrees|watched)$/,
  wait: /^(waiting.*|running|queued|pending|in_flight|rolling_back|half_open|low|degraded|throttled|paused.*|warning|held|partly_rolled_back|unchecked|new)$/,
  bad: /^(failed|failing|dead_letter|rollback_failed|rejected|unhealthy|BREACHED|open|down|no key|frozen|halted|error|flagged|differs|outcome_unknown)$/,
};
export const tone = (word) => Object.keys(TONES).find((name) => TONES[name].test(word)) ?? "plain";

const STATUS_WORDS = { waiting_tx: "sending", waiting_event: "waits for an event", waiting_delay: "waits for a time", waiting_approval: "waits for approval" };
export const statusWords = (word) => STATUS_WORDS[word] ?? spaced(word);

export const Badge = ({ word, text }) => word && html`<span class="badge ${tone(word)}">${text ?? statusWords(word)}</span>`;
export const Note = ({ kind = "wait", children }) => html`<p class="note ${kind}">${children}</p>`;

export const Card = ({ title, aside, children }) => html`<section class="card">
  ${title && html`<div class="row heading"><h2>${title}</h2><div class="row apart">${aside}</div></div>`}${children}
</section>`;

export const Title = ({ text, children }) => html`<div class="row title"><h1 tabindex="-1">${text}</h1>${children}</div>`;

export function Facts({ of }) {
  const present = Object.entries(of).filter(([, value]) => value != null && value !== false && value !== "");
  return present.length > 0 && html`<dl>${present.map(([name, value]) => html`<div key=${name}><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

export const Details = ({ title, value }) => html`<details><summary>${title}</summary><pre>${JSON.stringify(value, null, 2)}</pre></details>`;

/** `columns` maps each heading to a function of the item. One that ends in # is of numbers. On a phone each row is a block. */
export function Table({ columns, items, keyOf, empty = "None." }) {
  if (!items.length) return html`<p class="faint">${empty}</p>`;
  const entries = Object.entries(columns).filter(([, pick]) => pick).map(([name, pick]) => [name.replace(/#$/, ""), pick, name.endsWith("#") ? "number" : null]);
  const cell = (value, name, kind) => html`<td data-label=${name} class=${kind}>${value != null && value !== false && html`<div>${value}</div>`}</td>`;
  return html`<table>
    <thead><tr>${entries.map(([name, , kind]) => html`<th scope="col" class=${kind}>${name || html`<span class="unseen">Actions</span>`}</th>`)}</tr></thead>
    <tbody>${items.map((item, place) => html`<tr key=${keyOf?.(item) ?? place}>${entries.map(([name, pick, kind]) => cell(pick(item), name, kind))}</tr>`)}</tbody>
  </table>`;
}

/** The URL keeps where each earlier page ended, so that there is a way back. */
export const pageStart = (query, name = "pages") => query[name]?.split(",").at(-1);

export function Pager({ next, size, shown, total, name = "pages", words = ["Newer", "Older"] }) {
  const own = useRef();
  const ends = route.get().query[name]?.split(",") ?? [];
  function turnTo(pages) {
    const list = own.current.closest("section");
    setQuery({ [name]: pages.join(",") });
    list.scrollIntoView();
    Object.assign(list, { tabIndex: -1 }).focus({ preventScroll: true });
  }
  const first = ends.length * size;
  return (next || ends.length > 0 || total > 0) && html`<div class="row pager" ref=${own}>
    ${shown > 0 && html`<span class="faint">${grouped(first + 1)} to ${grouped(first + shown)}${total != null && ` of ${grouped(total)}`}</span>`}
    <span class="row apart">
      ${ends.length > 0 && html`<button onClick=${() => turnTo(ends.slice(0, -1))}>${words[0]}</button>`}
      ${next && html`<button onClick=${() => turnTo([...ends, next])}>${words[1]}</button>`}
    </span>
  </div>`;
}

/** One filter, whose value is in the URL. `options` maps values to words, and makes it a list to choose from. */
export function Filter({ name, label, options, fallback = "", pages = "pages", ...attributes }) {
  const value = route.get().query[name] ?? fallback;
  const typed = useRef();
  // While it is being typed in, a refresh must not put the URL's value back.
  if (typed.current?.over !== value) typed.current = { over: value, text: value };
  const onChange = ({ target }) => setQuery({ [name]: target.value.trim(), [pages]: null });
  const onInput = ({ target }) => (typed.current.text = target.value);
  const choices = options && Object.entries(value in options ? options : { ...options, [value]: value });
  return html`<div class="field"><label for=${`filter-${name}`}>${label}</label>${options
    ? html`<select id=${`filter-${name}`} value=${value} onChange=${onChange}>${choices.map(([each, words]) => html`<option key=${each} value=${each}>${words}</option>`)}</select>`
    : html`<input id=${`filter-${name}`} value=${typed.current.text} onInput=${onInput} onChange=${onChange} ...${attributes} />`}</div>`;
}

export const choicesOf = (names, any = "All") => ({ ...(any && { "": any }), ...Object.fromEntries(names.map((name) => [name, name])) });

/** Bars side by side. Each is `{label, parts}`, and each part is a tone with its size. */
export function Chart({ bars, label }) {
  const peak = Math.max(...bars.map(({ parts }) => parts.reduce((total, [, size]) => total + size, 0))) || 1;
  return html`<div class="chart" role="img" aria-label=${label}>${bars.map(({ label, parts }) => html`<div title=${label}>
    ${parts.map(([kind, size]) => size > 0 && html`<span class=${kind} style=${{ height: `${(100 * size) / peak}%` }}></span>`)}
  </div>`)}</div>`;
}
