// What is wrong, and what mends it?
import { job, may } from "../api.js";
import { Action, NeedsRole } from "../change.js";
import { html, useState } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Badge, Card, Note, Title } from "../parts/layout.js";
import { Prose, RunLink, Time, counted, spaced } from "../parts/text.js";
import { href } from "../route.js";
import { LiftFreeze } from "./recovery.js";

const button = (label, about, path, fields, title = label) => html`<${Action} label=${label} title=${title} about=${about} path=${path} fields=${fields} />`;

/** Why a signer is frozen, without the advice about `doctor`'s hint, which the buttons replace. */
const withoutAdvice = (message) => message.split(". After a restore")[0];
const WAITS = /^(waiting_|rolling_back)/;

// For each kind: its heading, its repairs, and which runs it is about.
const KINDS = {
  dead_letter: ({ workflow, error_kind, count }) => ({
    heading: `${counted(count, "dead letter")} in ${workflow}: ${spaced(error_kind ?? "unknown cause")}`,
    repairs: [
      button("Retry all", workflow, "runs/retry", { workflow, error_kind, status: "dead_letter" }),
      button("Dismiss all", workflow, "runs/dismiss", { workflow, error_kind, status: "dead_letter" }),
    ],
    runs: { show: "dead_letter", error_kind },
  }),
  rollback_failed: ({ workflow, error_kind, count }) => ({ heading: `${counted(count, "failed rollback")} in ${workflow}`, runs: { show: "rollback_failed", error_kind } }),
  flagged: ({ workflow, count }) => ({
    heading: `${counted(count, "flagged run")} in ${workflow}`,
    repairs: button("Close all", workflow, "runs/close", { workflow, flagged: true }),
    runs: { show: "flagged" },
  }),
  paused: ({ subject }) => ({ heading: `${subject} is paused`, repairs: button("Resume", subject, `workflows/${subject}/resume`), runs: { show: "under_way" } }),
  halt: ({ subject }) => ({ heading: `${subject} is halted`, repairs: button("Resume", subject, `workflows/${subject}/resume`), runs: { show: "under_way" } }),
  open_circuit: ({ subject }) => ({ heading: `The breaker of ${subject} has tripped`, repairs: button("Reset", subject, `circuits/${subject}/reset`, {}, "Reset the breaker"), runs: { show: "under_way" } }),
  frozen_signer: ({ subject, message, hint }) => ({
    heading: `Signer ${subject} is frozen`,
    repairs: html`<${LiftFreeze} name=${subject} why=${withoutAdvice(message)} onlyRecovers=${hint.includes("signers recover")} />`,
  }),
  without_run: ({ subject }) => ({ heading: `Calls of ${subject} that have no run`, repairs: html`<${LiftFreeze} name=${subject} onlyRecovers />` }),
  halted_network: ({ subject }) => ({ heading: `Network ${subject} is halted`, repairs: button("Resume", subject, `networks/${subject}/resume`) }),
  stuck_nonce: ({ subject }) => ({ heading: `A nonce of ${subject} is stuck`, repairs: button("Freeze and cancel its sends", subject, `signers/${subject}/freeze`, { cancel_pending: true }) }),
  stale_approval: ({ subject, workflow, count }) => ({
    heading: `${counted(count, "overdue approval")} in ${workflow}`,
    repairs: [html`<a class="button" href=${href(`approvals/${subject}`)}>Open the oldest</a>`, button("Expire the oldest", workflow, `approvals/${subject}/expire`)],
  }),
  overdue_wait: ({ subject, workflow, count }) => ({
    heading: `${counted(count, "overdue wait")} in ${workflow}`,
    repairs: button("Cancel the oldest wait", workflow, `waits/${subject}/cancel`),
    runs: { show: "waiting_event" },
  }),
  held_sends: ({ subject, count }) => ({ heading: `${counted(count, "send")} of ${subject} held up` }),
  proposals: ({ subject, count }) => ({ heading: `${counted(count, "proposal")} to the owners of ${subject}` }),
  service: ({ subject }) => ({ heading: `The ${subject} service` }),
  rpc: ({ subject }) => ({ heading: `The RPC of ${subject}` }),
  throttled: ({ subject }) => ({ heading: `An endpoint of ${subject} is throttled` }),
  incident: ({ workflow }) => ({ heading: workflow ? `An incident in ${workflow}` : "An incident" }),
};

function describe(group) {
  const { kind, subject, count, workflow, message } = group;
  if (WAITS.test(kind)) return { heading: `${counted(count, "run")} of ${workflow} ${message}`, runs: { show: kind } };
  return KINDS[kind]?.(group) ?? { heading: `${subject}: ${spaced(kind)}` };
}

/** Admin calls no chain, so what a paused workflow has not read is shown by rehearsing those blocks. */
function Preview({ of: { workflow, network, block, lag } }) {
  const [state, setState] = useState(null);
  async function rehearse() {
    setState({ text: "Rehearsing those blocks…" });
    try {
      const { runs, totals, notes } = await job("rehearsals", { workflow, network, from_block: block + 1, to_block: block + lag });
      const sent = totals.map(({ text }) => text).join(", ") || "no tokens or coin";
      setState({ text: `Up to block ${block + lag}: ${counted(runs.length, "run")} would start. In a rehearsal, ${runs.filter(({ status }) => status === "completed").length} completed and sent ${sent}.`, notes });
    } catch (error) {
      setState({ text: error.message });
    }
  }
  return may("operator") && html`<p><button class="link" onClick=${rehearse}>See what the unread blocks of ${network} would send</button></p>
    <div role="status">${state && html`<${Note} kind="plain">${state.text} ${state.notes?.map((note) => html`<${Prose} text=${note} /> `)}<//>`}</div>`;
}

function Group({ of }) {
  const { heading, repairs, runs } = describe(of);
  const isWaiting = WAITS.test(of.kind);
  const message = of.kind === "frozen_signer" ? withoutAdvice(of.message) : of.message;
  return html`<li class="problem">
    <div class="row"><${Badge} word=${of.severity} /><h3>${heading}</h3>${of.since && html`<span class="apart faint small">since <${Time} at=${of.since} /></span>`}</div>
    ${!isWaiting && html`<p>${of.oldest_run_id && of.count > 1 && "The oldest: "}<${Prose} text=${message.replace(/\b[Tt]he hint\b/g, repairs ? "The repair" : "The command")} /></p>`}
    ${of.unread?.map((cursor) => html`<${Preview} key=${cursor.network} of=${cursor} />`)}
    ${of.hint && !repairs && of.hint.includes(" --") && html`<p class="small">In a terminal: <code>${of.hint}</code></p>`}
    <div class="row">${repairs}
      ${runs && of.count > 0 && html`<a href=${href("runs", { workflow: of.workflow, ...runs, order: "oldest" })}>List them, the oldest first</a>`}
      ${of.oldest_run_id && html`<span>The oldest is <${RunLink} id=${of.oldest_run_id} /></span>`}</div>
  </li>`;
}

function Groups({ title, of, empty }) {
  const keys = of.map(({ kind, subject, error_kind }) => [kind, subject, error_kind].join());
  const keyAt = (place) => `${keys[place]} ${keys.slice(0, place).filter((key) => key === keys[place]).length}`;
  return html`<${Card} title=${title}>${of.length ? html`<ul class="items">${of.map((group, place) => html`<${Group} key=${keyAt(place)} of=${group} />`)}</ul>` : html`<p class="faint">${empty}</p>`}<//>`;
}

export function Problems() {
  const read = useLive("problems");
  return html`<${Title} text="Problems" /><${NeedsRole} to="repair anything" />
    ${whenRead(read, ({ items }) => html`
      <${Groups} title="Wrong, the oldest first" of=${items.filter(({ severity }) => severity !== "waiting")} empty=${read.isOld ? "Unknown." : "Nothing is wrong."} />
      <${Groups} title="Only waiting" of=${items.filter(({ severity }) => severity === "waiting")} empty=${read.isOld ? "Unknown." : "Nothing waits."} />`)}`;
}
