// Amounts, addresses and payments. A token is shown under the project file's name for it, and never under its own.
import { html } from "../html.js";
import { href } from "../route.js";
import { isUnlimited } from "./allowance.js";
import { Badge, Facts } from "./layout.js";
import { Copy, Prose, Time, asText, counted, grouped, inWholeTokens } from "./text.js";

export function amountText({ amount, raw_amount, unit, is_unlimited, kind }) {
  if (kind === "sweep") return `All its ${unit}`;
  if (is_unlimited) return `Unlimited ${unit}`;
  return amount == null ? `${grouped(raw_amount)} units of ${unit}` : `${grouped(amount)} ${unit}`;
}

export const Amount = ({ of }) => of.unit && html`<span class="amount">${amountText(of)}</span>`;

/** What `Amount` needs, for the routes that give only a token's address. `fallback` fills in what the directory lacks. */
export function sumIn(directory, network, token, raw_amount, kind = "payment", fallback = {}) {
  const known = networkIn(directory, network).tokens[token];
  const isNative = token === "native";
  const unit = known?.unit ?? (isNative ? "native coin" : fallback.unit ?? `token ${token}`);
  const decimals = known?.decimals ?? fallback.decimals ?? (isNative && !known ? 18 : null);
  const is_unlimited = kind === "allowance" && isUnlimited(raw_amount);
  return { unit, raw_amount, is_unlimited, amount: decimals == null ? null : inWholeTokens(raw_amount, decimals) };
}

export const networkIn = (directory, name) => directory?.networks.find((each) => each.name === name) ?? { tokens: {}, addresses: {} };

export function explorerUrl(directory, { network, tx_hash }) {
  const { explorer } = networkIn(directory, network);
  return explorer && `${explorer}/tx/${tx_hash}`;
}

/** An address with its name. It is never shortened, since look-alikes are made to match an address's ends. */
export const Address = ({ address, name }) => html`<span class="party">
  ${name && html`<bdi class="name">${name}</bdi> `}<a class="address" href=${href("search", { q: address })}>${address}</a>
</span>`;

export function Transaction({ hash, url }) {
  const short = `${hash.slice(0, 10)}…${hash.slice(-6)}`;
  const shown = url ? html`<a class="id" href=${url} title=${hash} target="_blank" rel="noreferrer noopener">${short}</a>` : html`<code title=${hash}>${short}</code>`;
  return html`<span class="nowrap">${shown} <${Copy} text=${hash} what="the transaction's hash" /></span>`;
}

const KIND_WORDS = { allowance: "Allowance", permit: "Signed allowance", signature: "Signature", call: "Call", sweep: "Sweep" };
export const kindWords = (kind) => KIND_WORDS[kind];

export const Total = ({ of }) => html`<span>${kindWords(of.kind) && `${kindWords(of.kind)}: `}<${Amount} of=${of} /> <span class="faint">on ${of.network}</span></span>`;

/** What a call does, in a line. Its arguments follow if the amount and the address are not all of it. */
export function Intent({ of, isBrief = false }) {
  const to = html`<${Address} address=${of.to} name=${of.to_name} />`;
  if (of.kind === "call" || of.kind === "signature") {
    const args = Object.fromEntries(Object.entries(of.args ?? {}).map(([name, value]) => [name, html`<code>${asText(value)}</code>`]));
    return html`<span><b>${kindWords(of.kind)}</b> <code>${of.function?.split("(")[0] ?? "with raw data"}</code>
      ${of.kind === "call" && [" of ", to]}${of.unit && [" with ", html`<${Amount} of=${of} />`]}</span>
      ${!isBrief && html`<${Facts} of=${args} />`}`;
  }
  const allows = of.kind === "allowance" || of.kind === "permit";
  return html`<span>${allows && html`<b>${kindWords(of.kind)}</b>${": "}`}<${Amount} of=${of} />
    ${of.owner && [" from ", html`<${Address} address=${of.owner} name=${of.owner_name} />`]}${allows ? " may be taken by " : " to "}${to}</span>`;
}

const STATE_WORDS = { not_sent: "not sent", waiting: "waiting", in_flight: "in flight", failing: "failed, not final", failed: "failed", unknown: "outcome unknown" };
const MADE_WORDS = { payment: "paid", allowance: "granted", permit: "signed", signature: "signed" };

export const State = ({ state, kind }) =>
  html`<${Badge} word=${state === "unknown" ? "outcome_unknown" : state} text=${STATE_WORDS[state] ?? MADE_WORDS[kind] ?? "made"} />`;

export const stateCounts = (counts) => Object.entries(counts).map(([state, count]) => `${grouped(count)} ${STATE_WORDS[state] ?? "made"}`).join(", ");

export function carrierWords({ kind, payments }) {
  const words = { proposal: "a Safe's proposal", module: "a Safe's module" }[kind];
  return payments > 1 ? `in a batch of ${counted(payments, "payment")}${words ? `, through ${words}` : ""}` : words && `through ${words}`;
}

export function itemKey(stepKey) {
  const [, word, key] = stepKey.split("/");
  try {
    return word === "item" && decodeURIComponent(key);
  } catch {
    return key;
  }
}

export function Payment({ of, isBrief = false }) {
  const remarks = [itemKey(of.step_id) && `item ${itemKey(of.step_id)}`, `by ${of.signer} on ${of.network}`, of.carrier && carrierWords(of.carrier)];
  return html`<div class="payment">
    <div><${State} state=${of.state} kind=${of.kind} /> ${of.is_undo && html`<b>Rollback: </b>`}<${Intent} of=${of} isBrief=${isBrief} /></div>
    ${!isBrief && html`<div class="row faint small">
      <${Time} at=${of.decided_at} /><span>${remarks.filter(Boolean).join(", ")}</span>
      ${of.tx_hash && html`<${Transaction} hash=${of.tx_hash} url=${of.explorer_url} />`}
      ${of.carrier?.safe_tx_hash && of.state === "in_flight" && html`<span>Owners sign <code>${of.carrier.rejection_hash ?? of.carrier.safe_tx_hash}</code></span>`}
    </div>`}
    ${!isBrief && (of.waiting_for || of.error) && html`<div class="small"><${Prose} text=${of.waiting_for ? `waiting: ${of.waiting_for}` : of.error} /></div>`}
  </div>`;
}
