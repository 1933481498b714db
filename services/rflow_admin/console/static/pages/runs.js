// Every trigger once, as its newest run stands.
import { session, workflowIn } from "../api.js";
import { Action } from "../change.js";
import { deployment, workflowNames } from "../deployment.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Card, Filter, Pager, Table, Title, choicesOf, pageStart, statusWords } from "../parts/layout.js";
import { Cause, Money, Standing, remarkOf } from "../parts/lineage.js";
import { Prose, RunLink, Time, spaced } from "../parts/text.js";
import { href } from "../route.js";

const PAGE = 25;
const STATUSES = "completed queued running waiting_approval waiting_tx waiting_event waiting_delay dead_letter cancelled skipped superseded orphaned rolling_back rolled_back rollback_failed";
const SHOWS = {
  "": "All",
  under_way: "Under way",
  needs_repair: "Need repair",
  any_failure: "Failed, with dead letters",
  flagged: "Flagged",
  closed: "Closed",
  ...Object.fromEntries(STATUSES.split(" ").map((status) => [status, `Status: ${statusWords(status)}`])),
};

export function WorkflowFilter({ query }) {
  const isLimited = session.get().me.workflows;
  const options = choicesOf(workflowNames(deployment.use().status), !isLimited && "All");
  return html`<${Filter} name="workflow" label="Workflow" options=${options} fallback=${workflowIn(query)} />`;
}

export function Runs({ query }) {
  const show = query.show ?? (query.status === "failed" ? "any_failure" : query.status);
  const { order, error_kind, change } = query;
  const workflow = workflowIn(query);
  const read = useLive("lineages", { workflow, show, order, error_kind, change, after: pageStart(query), limit: PAGE });
  const mayCancelAll = workflow && show?.startsWith("waiting_") && !change && read.data?.total > 0;
  return html`<${Title} text="Runs" /><${Card}>
    <div class="filters">
      <${WorkflowFilter} query=${query} /><${Filter} name="show" label="Show" options=${SHOWS} fallback=${show} />
      <${Filter} name="order" label="Order" options=${{ "": "Newest first", oldest: "Oldest first" }} />
      ${mayCancelAll && html`<${Action} label="Cancel all" about=${workflow} path="runs/cancel" fields=${{ workflow, status: show }} />`}
    </div>
    ${(error_kind || change) && html`<p class="small">Only ${change ? "those that one change concerned" : `failures of the kind ${spaced(error_kind)}`}.
      ${" "}<a href=${href("runs", { workflow, show, order })}>Show the rest too</a></p>`}
    ${whenRead(read, ({ items, next, total }) => html`
      <${Table} items=${items} keyOf=${({ id }) => id} empty=${show || workflow ? "No run fits these filters." : "Nothing has started a run yet."} columns=${{
        Run: (lineage) => html`<${RunLink} id=${lineage.run_id} /> <span class="faint">${lineage.workflow}</span>`,
        Status: (lineage) => html`<${Standing} of=${lineage} />`,
        What: (lineage) => html`${(lineage.transfer || !lineage.payments.length) && html`<${Cause} of=${lineage} />`}<${Money} of=${lineage} most=${2} isBrief />
          ${remarkOf(lineage) && html`<div class="small clamp"><${Prose} text=${remarkOf(lineage)} /></div>`}`,
        Began: ({ created_at }) => html`<${Time} at=${created_at} />`,
      }} />
      <${Pager} next=${next} size=${PAGE} shown=${items.length} total=${total} words=${order ? ["Older", "Newer"] : undefined} />`)}
  <//>`;
}
