// Every value becomes a text node. No markup is ever built from data.

// Characters that could hide or reorder what an approver reads are spelled out.
const UNSEEN = /[\p{Cf}\p{Cs}\u0000-\u0008\u000b-\u001f\u007f-\u009f]/gu;
const visible = (text) => String(text).replace(UNSEEN, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);

/** el("p.note.bad", {title: "..."}, child, ...). A child that is null or false is left out. */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  node.append(...present.map((child) => (child instanceof Node ? child : visible(child))));
  return node;
}

const TONES = {
  good: /^(completed|confirmed|approved|healthy|OK|closed)$/,
  wait: /^(waiting_.*|running|queued|pending|rolling_back|half_open|low|degraded|paused.*|warning)$/,
  bad: /^(failed|dead_letter|rollback_failed|reverted|refused|replaced|no_effect|unknown|rejected|unhealthy|BREACHED|open|down|frozen|halted|error|critical)$/,
};
export const tone = (word) => Object.keys(TONES).find((name) => TONES[name].test(word)) ?? "plain";
export const badge = (word) => word && el(`span.badge.${tone(word)}`, word.replaceAll("_", " "));
export const note = (kind, ...text) => el(`p.note.${kind}`, ...text);
export const card = (title, ...children) => el("section.card", title && el("h2", title), ...children);
export const link = (path, ...text) => el("a", { href: `#/${path}` }, ...text);
export const runLink = (id) => link(`runs/${id}`, el("code", id.slice(-8)));
export const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const details = (title, value) => el("details", el("summary", title), el("pre", JSON.stringify(value, null, 2)));

export function time(moment) {
  if (!moment) return null;
  const shown = new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hour12: false });
  return el("time", { dateTime: moment, title: moment }, shown);
}

/** Exact: large amounts arrive as decimal strings. */
export function units(amount, decimals = 18) {
  const digits = String(amount).padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  const fraction = digits.slice(point).replace(/0+$/, "");
  return BigInt(digits.slice(0, point)).toLocaleString("en-US") + (fraction && `.${fraction}`);
}

export function facts(pairs) {
  const present = pairs.filter(([, value]) => value != null && value !== false);
  return el("dl", present.map(([name, value]) => [el("dt", name), el("dd", value)]));
}

const LONG = ["Error", "Target", "Reason", "Problem"];

/** `columns` maps each heading to a function of the item. */
export function table(columns, items, empty = "None.") {
  if (!items.length) return el("p.faint", empty);
  const cell = (item, [heading, pick]) => {
    const value = pick(item);
    const node = el(LONG.includes(heading) ? "td.long" : "td", value != null && value !== false && el("div", value));
    node.dataset.label = heading;
    return node;
  };
  return el(
    "table",
    el("thead", el("tr", Object.keys(columns).map((heading) => el("th", heading)))),
    el("tbody", items.map((item) => el("tr", Object.entries(columns).map((column) => cell(item, column))))),
  );
}

export function pager(path, query, next) {
  return next && el("p", link(`${path}?${new URLSearchParams({ ...query, after: next })}`, "Older"));
}
