// The inbox of approvals.
import { session, workflowIn } from "../api.js";
import { deployment } from "../deployment.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Badge, Card, Filter, Pager, Table, Title, pageStart } from "../parts/layout.js";
import { Amount, sumIn } from "../parts/money.js";
import { Time, counted } from "../parts/text.js";
import { href } from "../route.js";
import { WorkflowFilter } from "./runs.js";

const PAGE = 25;

export function endingOf({ status, on_timeout }) {
  if (status !== "expired") return { word: status };
  return on_timeout === "proceed" ? { word: "warning", text: "let through on timeout" } : { word: "failed", text: "timed out, not sent" };
}

function Totals({ of }) {
  const { directory } = deployment.use();
  if (!of.totals.length) return html`<span>${of.call.signs ? "A signature" : of.call.sweeps ? "A sweep" : of.call.items ? "Calls" : "A call"}</span>`;
  return of.totals.map(({ network, token, contract, amount, decimals, is_allowance }) => {
    const total = sumIn(directory, network, token, amount, is_allowance ? "allowance" : "payment", { unit: contract, decimals });
    return html`<div>${is_allowance && html`<b>Allowance: </b>`}<${Amount} of=${total} /></div>`;
  });
}

export function Approvals({ query }) {
  const read = useLive("approvals", { workflow: workflowIn(query), all: query.all && true, after: pageStart(query), limit: PAGE, items: 0 });
  const hasVoted = ({ status, approvers }) => status === "pending" && approvers.includes(session.get().me.name);
  return html`<${Title} text="Approvals" /><${Card}>
    <div class="filters"><${WorkflowFilter} query=${query} /><${Filter} name="all" label="Show" options=${{ "": "Waiting", yes: "Decided ones too" }} /></div>
    ${whenRead(read, ({ items, next }) => html`
      <${Table} items=${items} keyOf=${({ id }) => id} empty="Nothing waits for approval." columns=${{
        Request: ({ id, workflow, step_id, call_count }) => html`<a href=${href(`approvals/${id}`)}>${workflow} / ${step_id}</a>${call_count > 1 && html` <span class="faint">${counted(call_count, "item")}</span>`}`,
        "Amount#": (approval) => html`<${Totals} of=${approval} />`,
        Standing: (approval) => html`<span class="row tight"><${Badge} ...${endingOf(approval)} />${approval.rejections.length > 0 && html`<${Badge} word="rejected" text="rejected before" />`}
          ${approval.status === "pending" && html`<span class="small">${approval.approvers.length} of ${approval.required}${hasVoted(approval) && ", with yours"}</span>`}</span>`,
        Asked: ({ created_at }) => html`<${Time} at=${created_at} />`,
      }} /><${Pager} next=${next} size=${PAGE} shown=${items.length} />`)}
  <//>`;
}
