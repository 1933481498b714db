// Should this go out?
import { Action } from "../change.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Badge, Card, Filter, Note, Pager, Title, pageStart } from "../parts/layout.js";
import { Cause, Remarks } from "../parts/lineage.js";
import { Amount, Intent, State, Total, stateCounts } from "../parts/money.js";
import { Prose, RunLink, Time, counted } from "../parts/text.js";
import { endingOf } from "./approvals.js";

const PAGE = 25;
const SINCE = {
  made: "It has gone out.",
  in_flight: "It is on its way, and not confirmed yet.",
  waiting: "It has not gone out yet.",
  failing: "Its transaction failed, in a block that is not final yet.",
  failed: "It failed, and nothing went out.",
  unknown: "Nothing shows whether it took effect.",
};

const ROLLBACKS = {
  rolling_back: "Its run is being rolled back.",
  rolled_back: "Its run has since been rolled back.",
  partly_rolled_back: "Its run has since been rolled back, but only in part.",
  rollback_failed: "A rollback of its run has failed.",
};

/** What has become of the calls since the decision. */
function aftermath({ states, call_count, lineage, status, on_timeout }) {
  const wasLetThrough = status === "approved" || (status === "expired" && on_timeout === "proceed");
  if (states.not_sent === call_count) {
    if (wasLetThrough && !lineage.settled_at) return SINCE.waiting;
    return lineage.counts.made ? "This did not go out, though its run has sent something else." : "Nothing went out.";
  }
  const words = call_count === 1 ? SINCE[Object.keys(states)[0]] : `Of its ${counted(call_count, "call")}: ${stateCounts(states)}.`;
  return wasLetThrough ? words : `Its step has been tried again. ${words}`;
}

function Ending({ of }) {
  const rollback = !of.step_id.includes("/undo") && ROLLBACKS[of.lineage.status];
  return html`<p class="verdict" role="status"><b><${Prose} text=${`it ${of.standing}`} /></b> ${aftermath(of)} ${rollback}
    ${" "}<span class="faint small"><${Time} at=${of.decided_at} /></span></p><${Remarks} of=${of.lineage} />`;
}

const Budget = ({ of }) => html`<${Note} kind=${of.is_exceeded ? "bad" : "plain"}>
  The budget of ${of.signer} has <${Amount} of=${of.left} /> left, of <${Amount} of=${of.whole} /> per ${of.per}.
  ${of.is_exceeded && html` <b>That is too little, so what goes past it will be refused.</b>`}<//>`;

const Item = ({ of, showsState }) => html`<li>
  <div class="row tight">${of.key != null && html`<code class="key">${of.key}</code>`}
    ${of.is_largest && html`<${Badge} word="largest" />`}${of.is_new && html`<${Badge} word="new" text="new recipient" />`}
    ${(showsState || of.state !== "not_sent") && html`<${State} state=${of.state} kind=${of.kind} />`}</div>
  <${Intent} of=${of} />
</li>`;

function Decide({ of }) {
  const path = `approvals/${of.id}`;
  return html`<div class="verdict-bar">
    ${of.cannot_approve && html`<p class="small"><${Prose} text=${`you cannot approve: ${of.cannot_approve}`} /></p>`}
    <div class="row decide"><${Action} label="Reject" path=${`${path}/reject`} role="approver" />
      ${!of.cannot_approve && html`<${Action} label="Approve" path=${`${path}/approve`} role="approver" kind="primary" />`}</div>
  </div>`;
}

export function Approval({ id, query }) {
  const read = useLive(`approvals/${id}/review`, { q: query.q, items: PAGE, items_after: pageStart(query) });
  const data = read.data ?? read.earlier;
  const isMissing = ["NOT_FOUND", "INVALID_REQUEST"].includes(read.error?.code) && !data;
  const error = isMissing ? { message: "There is no such approval. Check that the link is whole, and that it is for this deployment." } : read.error;
  return html`<div class="narrow">
    <${Title} text=${data ? `${data.workflow} / ${data.step_id}` : "Approval"}>${data && html`<${Badge} ...${endingOf(data)} />`}<//>
    ${whenRead({ data, error }, (review) => {
      const isPending = review.status === "pending";
      const isList = review.call_count > 1;
      const first = !query.q && review.totals.length === 1 && review.items[0];
      const signers = [...new Set(review.items.map(({ signer, network }) => `${signer} on ${network}`))];
      return html`
        ${!isPending && html`<${Ending} of=${review} />`}
        ${review.rejections.map(({ by, reason, at }) => html`<${Note} kind="bad" key=${at}><b>Rejected before</b> by ${by}, <${Time} at=${at} />: ${reason ?? "no reason given"}<//>`)}
        <${Card}>
          ${review.totals.map((total) => html`<div class="total"><${Total} of=${total} /></div>`)}
          <p>${isList && `${counted(review.call_count, "item")}, with ${counted(review.new_recipients, "new recipient")}. `}
            ${signers.length > 0 && `By ${signers.join(" and ")}. `}Run <${RunLink} id=${review.lineage.run_id} />.</p>
          ${isList && first?.is_largest && html`<p>The largest is <${Amount} of=${first} />, for <code>${first.key}</code>.</p>`}
          <${Cause} of=${review.lineage} />
          ${review.budgets.map((budget) => html`<${Budget} of=${budget} />`)}
          ${isPending && review.held_by.length > 0 && html`<${Note}>Even once approved, nothing goes out while ${review.held_by.join(" and ")}.<//>`}
          ${isPending && html`<p><${Prose} text=${`it ${review.standing}`} />
            ${review.expires_at && html` With no answer by <${Time} at=${review.expires_at} />, ${review.on_timeout === "proceed" ? html`<b>it is sent all the same</b>` : "it fails"}.`}</p>`}
        <//>
        <${Card} title=${isList ? "The largest and the new come first" : "What it does"} aside=${isList && html`<${Filter} name="q" label="Find a key, an address or a name" type="search" />`}>
          <ul class="items">${review.items.map((item) => html`<${Item} key=${item.key} of=${item} showsState=${isList && !isPending} />`)}</ul>
          ${!review.matching && html`<p class="faint">No item fits.</p>`}
          ${isList && html`<${Pager} next=${review.next_items} size=${PAGE} shown=${review.items.length} total=${review.matching} words=${["Previous", "Next"]} />`}
        <//>
        ${isPending && html`<${Decide} of=${review} />`}`;
    })}
  </div>`;
}
