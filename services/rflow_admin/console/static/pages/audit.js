// Who did what, and who is signed in.
import { session, workflowIn } from "../api.js";
import { Action } from "../change.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Card, Filter, Pager, Table, Title, choicesOf, pageStart } from "../parts/layout.js";
import { Prose, RunLink, Time, counted, usesUtc } from "../parts/text.js";
import { href } from "../route.js";
import { WorkflowFilter } from "./runs.js";

const PAGE = 25;
const ACTIONS = `apply approvals.approve approvals.reject approvals.expire approvals.time_out runs.retry runs.replay runs.rollback runs.cancel runs.dismiss
  runs.close signers.freeze signers.unfreeze signers.recover workflow.trigger workflow.pause workflow.resume circuit.reset cursors.set sign-ins.end`.split(/\s+/);

function Concerns({ of: { id, action, target, workflow, run_ids, run_count } }) {
  const isId = /^[0-9a-f-]{36}$/.test(target);
  const isOfRun = isId && /^(runs|waits|delays|lineages)\./.test(action);
  return html`<span class="row tight">
    ${isId && action.startsWith("approvals.") && html`<a href=${href(`approvals/${target}`)}>the approval</a>`}
    ${run_count > 3 ? html`<a href=${href("runs", { change: id, workflow })}>${counted(run_count, "run")}</a>` : (isOfRun && !run_count ? [target] : run_ids).map((each) => html`<${RunLink} id=${each} />`)}
    ${workflow ? html`<a href=${href(`workflows/${workflow}`)}>${workflow}</a>` : !isId && target !== "*" && html`<span>${target}</span>`}
  </span>`;
}

export const AuditTable = ({ items, empty }) => html`<${Table} items=${items} keyOf=${({ id }) => id} empty=${empty} columns=${{
  Time: ({ created_at }) => html`<${Time} at=${created_at} />`,
  Who: ({ actor }) => actor,
  What: ({ action, summary, reason }) => html`<code>${action}</code>${reason && html` <q>${reason}</q>`}${summary && html`<div class="faint small clamp"><${Prose} text=${summary} /></div>`}`,
  Concerns: (entry) => html`<${Concerns} of=${entry} />`,
}} />`;

/** The moment at which a day begins, so many days on. */
function startOf(day, later) {
  const moment = new Date(`${day}T00:00${usesUtc.get() ? "Z" : ""}`);
  if (usesUtc.get()) moment.setUTCDate(moment.getUTCDate() + later);
  else moment.setDate(moment.getDate() + later);
  return Number.isNaN(moment.getTime()) ? null : moment.toISOString();
}

function SignIns({ query }) {
  return html`<${Card} title="Signed in">${whenRead(useLive("sign-ins", { limit: PAGE, after: pageStart(query, "people") }, 5000), ({ items, next }) => html`
    <${Table} items=${items} keyOf=${({ id }) => id} columns=${{
      Who: ({ actor, issuer }) => html`${actor} <span class="faint">${issuer ? "by single sign-on" : "by a token"}</span>`,
      Since: ({ created_at }) => html`<${Time} at=${created_at} />`,
      Until: ({ expires_at }) => html`<${Time} at=${expires_at} />`,
      "": ({ actor }) => html`<${Action} label="End" title="End all sign-ins" about=${actor} path="sign-ins/end" fields=${{ actor }} />`,
    }} /><${Pager} name="people" next=${next} size=${PAGE} shown=${items.length} />`)}<//>`;
}

export function Audit({ query }) {
  usesUtc.use();
  const { actor, action, run, kind } = query;
  const days = { since: startOf(query.from, 0), before: startOf(query.to, 1) };
  const read = useLive("audit", { workflow: workflowIn(query), actor, action, run, kind, ...days, after: pageStart(query), limit: PAGE });
  return html`<${Title} text="Audit" /><${Card}>
    <div class="filters">
      <${Filter} name="actor" label="Who" type="search" /><${Filter} name="action" label="Action" options=${choicesOf(ACTIONS)} /><${WorkflowFilter} query=${query} />
      <${Filter} name="from" label="From" type="date" /><${Filter} name="to" label="To" type="date" />
      <${Filter} name="kind" label="Kind" options=${{ "": "Changes", read: "Reads and sign-ins" }} />
    </div>
    ${run && html`<p class="small">Only what concerns run <${RunLink} id=${encodeURIComponent(run)} /> and its replays. <a href=${href("audit")}>Show everything</a></p>`}
    ${whenRead(read, ({ items, next }) => html`<${AuditTable} items=${items} empty="No row fits." /><${Pager} next=${next} size=${PAGE} shown=${items.length} />`)}
  <//>${!session.get().me.workflows && html`<${SignIns} query=${query} />`}`;
}
