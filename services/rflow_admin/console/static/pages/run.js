// One lineage: what it has paid, where its run is, and what can be done.
import { Action, NeedsRole } from "../change.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Badge, Card, Details, Facts, Filter, Note, Pager, Table, Title, pageStart } from "../parts/layout.js";
import { Cause, Remarks, Standing } from "../parts/lineage.js";
import { Payment, Total, stateCounts } from "../parts/money.js";
import { Copy, Prose, RunLink, Time, asText, shortId } from "../parts/text.js";
import { href } from "../route.js";
import { AuditTable } from "./audit.js";
import { Path, toReplay } from "./run_path.js";

const PAGE = 25;

function Repairs({ of: { summary, offers, run } }) {
  const id = summary.run_id;
  const actions = {
    retry: { label: "Retry", path: `runs/${id}/retry`, kind: "primary" },
    replay: { label: "Replay", path: `runs/${id}/replay`, then: toReplay },
    wake: { label: "Wake now", path: `delays/${id}/wake` },
    cancel_wait: { label: "Cancel wait", path: `waits/${id}/cancel` },
    cancel: { label: "Cancel run", path: `runs/${id}/cancel` },
    rollback: { label: "Roll back", path: `runs/${id}/rollback` },
    dismiss: { label: "Dismiss", path: `runs/${id}/dismiss` },
    close: { label: "Close run", path: `runs/${id}/close` },
  };
  // A word on a rollback's own send goes with that rollback.
  const withWord = `runs/${id}/${summary.status === "rollback_failed" ? "rollback" : "retry"}`;
  return html`
    ${offers.unknown_sends.map((key) => html`<div class="note wait row" key=${key}>
      <span>Nothing shows whether <code>${key}</code> paid. Look at the chain, and then say.</span>
      <${Action} label="It paid" path=${withWord} fields=${{ paid: [key] }} /><${Action} label="It did not pay" path=${withWord} fields=${{ unpaid: [key] }} />
    </div>`)}
    <div class="row">
      ${summary.approval_id && html`<a class="button primary" href=${href(`approvals/${summary.approval_id}`)}>Open its approval</a>`}
      ${Object.entries(actions).map(([verb, action]) => offers.verbs.includes(verb) && html`<${Action} key=${verb} ...${action} />`)}
    </div>
    ${offers.verbs.length > 0 && html`<${NeedsRole} to="repair this run" />`}
    ${run.id === id && Object.entries(offers.refusals).map(([verb, why]) => html`<p class="faint small" key=${verb}>No ${verb}: <${Prose} text=${why} isSentence=${false} /></p>`)}`;
}

function Payments({ of, query }) {
  const totals = (sums) => sums.length > 0 && sums.map((total) => html`<div><${Total} of=${total} /></div>`);
  const isLong = query.q || of.matching > 5;
  return html`<${Card} title="Money" aside=${isLong && html`<${Filter} name="q" label="Find an item or an address" type="search" />`}>
    ${(isLong || of.undone.length > 0) && html`<${Facts} of=${{ Sends: stateCounts(of.summary.counts), "Sent in all": totals(of.paid), "Sent by the rollback": totals(of.undone) }} />`}
    <div>${of.payments.map((payment) => html`<${Payment} key=${payment.step_id} of=${payment} />`)}</div>
    ${!of.matching && html`<p class="faint">${query.q ? "No payment fits." : "Nothing has been sent."}</p>`}
    ${of.matching > PAGE && html`<${Pager} next=${of.next_payments} size=${PAGE} shown=${of.payments.length} total=${of.matching} words=${["Previous", "Next"]} />`}
  <//>`;
}

const Rollbacks = ({ of, isPartial }) => of.length > 0 && html`<${Card} title="Rollbacks">${of.map((rollback) => html`<div key=${rollback.id} class="payment">
  <div class="row"><${Badge} word=${rollback.status === "rolled_back" && isPartial ? "partly_rolled_back" : rollback.status} />
    <span>by ${rollback.actor}${rollback.reason && `: ${rollback.reason}`}</span><span class="apart faint small"><${Time} at=${rollback.requested_at} /></span></div>
  ${rollback.left_out.length > 0 && html`<div class="small">Not undone: ${rollback.left_out.slice(0, 20).join(", ")}${rollback.left_out.length > 20 && " and more"}</div>`}
  ${rollback.error && html`<div class="small"><${Prose} text=${rollback.error.message} /></div>`}
</div>`)}<//>`;

function Changes({ id, workflow }) {
  const read = useLive("audit", { run: id, workflow, limit: 10 });
  return html`<${Card} title="Who did what" aside=${html`<a href=${href("audit", { run: id, workflow })}>In the audit log</a>`}>
    ${whenRead(read, ({ items }) => html`<${AuditTable} items=${items} empty="Nobody has changed it." />`)}<//>`;
}

function canStillPay({ settled_at, counts }, run) {
  if (!settled_at) return "Yes.";
  if (counts.in_flight) return "Yes: a send is still in flight.";
  return run.final ? "No, that is final." : "Only through a repair or a reorg.";
}

export function Run({ id, query }) {
  const read = useLive(`lineages/${id}`, { payments: PAGE, payments_after: pageStart(query), q: query.q, items: PAGE, items_after: pageStart(query, "items") });
  // While a filter's reply is on its way the page stays, and the field keeps its focus.
  const data = read.data ?? read.earlier;
  return html`
    <${Title} text=${data ? `${data.summary.workflow} ${shortId(id)}` : `Run ${shortId(id)}`}>${data && html`<${Standing} of=${data.summary} />`}<//>
    ${whenRead({ ...read, data }, ({ summary, run, runs, rollbacks }) => html`
      ${run.id !== summary.run_id && html`<${Note} kind="plain">This run has been replayed. The status and the money here are as they stand now, after run <${RunLink} id=${summary.run_id} />.<//>`}
      <${Remarks} of=${summary} /><${Repairs} of=${data} />
      <${Payments} of=${data} query=${query} />
      <${Card} title=${runs.length > 1 ? `The path of run ${shortId(run.id)}` : "Its path"} aside=${html`<a href=${href(`workflows/${summary.workflow}`)}>The workflow</a>`}>
        <${Path} of=${data} size=${PAGE} /><//>
      <${Rollbacks} of=${rollbacks} isPartial=${summary.status === "partly_rolled_back"} />
      ${runs.length > 1 && html`<${Card} title="Its runs"><${Table} items=${runs} keyOf=${(each) => each.id} columns=${{
        Run: (each) => html`<${RunLink} id=${each.id} /> <span class="faint">${each.id === summary.id ? "the first" : "a replay"}</span>`,
        "Ended as": ({ status }) => html`<${Badge} word=${status} />`,
        Began: ({ created_at }) => html`<${Time} at=${created_at} />`,
      }} /><//>`}
      <${Card} title="Details"><${Cause} of=${summary} /><${Facts} of=${{
        Id: html`<code>${run.id}</code> <${Copy} text=${run.id} what="the run's id" />`,
        Key: html`<code>${summary.key}</code>`,
        "Started by": run.started_by.join(", "),
        Matrix: run.matrix && html`<code>${asText(run.matrix)}</code>`,
        Revision: run.revision,
        Ended: run.settled_at && html`<${Time} at=${run.settled_at} />`,
        "Can it still pay?": canStillPay(summary, run),
      }} />${run.output != null && html`<${Details} title="Output" value=${run.output} />`}<//>
      <${Changes} id=${summary.id} workflow=${summary.workflow} />`)}`;
}
