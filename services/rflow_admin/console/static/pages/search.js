// Was this customer paid?
import { session, workflowIn } from "../api.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Card, Note, Title } from "../parts/layout.js";
import { Cause, Money, Remarks, Standing } from "../parts/lineage.js";
import { Prose, RunLink, Time, counted } from "../parts/text.js";
import { href } from "../route.js";
import { WorkflowFilter } from "./runs.js";

const MOST = 200;

const Answer = ({ of }) => html`<${Card}>
  <div class="row heading"><h2>${of.workflow} <${RunLink} id=${of.run_id} /></h2><${Standing} of=${of} /><span class="apart faint small"><${Time} at=${of.created_at} /></span></div>
  ${of.id !== of.run_id && html`<p class="faint small">It has been replayed. This is how it stands now.</p>`}
  <${Cause} of=${of} /><${Money} of=${of} />
  ${!of.payments.length && html`<p><b>Nothing has been sent.</b></p>`}
  <${Remarks} of=${of} />
<//>`;

export function Search({ query }) {
  const { q, all } = query;
  const read = useLive(q && "search", { q, workflow: workflowIn(query), limit: all && MOST }, 4000);
  const hint = html`<p class="faint">Search by an address, a transaction's hash, a trigger's key, a customer's key in an address set, or a run's id, whole or short.</p>`;
  return html`<${Title} text="Search" />
    ${session.get().me.workflows?.length > 1 && html`<div class="filters"><${WorkflowFilter} query=${query} /></div>`}
    ${!q ? hint : whenRead(read, ({ items, has_more, notes, read_as }) => html`
      <p role="status">${items.length ? `${has_more ? "The newest " : ""}${counted(items.length, "result")} for ` : "Nothing fits "}<code>${q}</code>
        ${read_as.includes("address") && items.some(({ payments }) => payments.some(({ to }) => to.toLowerCase() === q.toLowerCase())) && html`. <a href=${href("ledger", { counterparty: q, from: "2015-07-30" })}>See its lines in the ledger</a>`}</p>
      ${notes.map((note) => html`<${Note} key=${note}><${Prose} text=${note} /><//>`)}
      ${!items.length && hint}
      <div>${items.map((lineage) => html`<${Answer} key=${lineage.id} of=${lineage} />`)}</div>
      ${has_more && !all && html`<p><a href=${href("search", { ...query, all: "yes" })}>Show up to ${MOST}</a></p>`}`)}`;
}
