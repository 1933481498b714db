// A lineage at a glance: what came in, what went out, and what holds it.
import { html } from "../html.js";
import { Badge, Note } from "./layout.js";
import { Intent, Payment, stateCounts } from "./money.js";
import { Prose, Time, counted, sum } from "./text.js";

export const Standing = ({ of }) => html`<span class="row tight">
  <${Badge} word=${of.status} />${of.flags.length > 0 && html`<${Badge} word="flagged" />`}${of.closed && html`<${Badge} word="closed" />`}
</span>`;

const waitWords = (what) => (/^\d{4}-/.test(what) ? `it waits until ${what}` : / is paused by /.test(what) ? `it waits, since ${what}` : `it waits for ${what}`);

export const Remarks = ({ of }) => html`
  ${of.flags.map((why) => html`<${Note} kind="bad"><b>Flagged: </b><${Prose} text=${why} isSentence=${false} /><//>`)}
  ${of.status === "partly_rolled_back" && html`<${Note}>The rollback could not undo everything. What is shown as paid, and not sent back, stands.<//>`}
  ${of.waiting_for && html`<${Note}><${Prose} text=${waitWords(of.waiting_for)} /><//>`}
  ${of.error && html`<${Note} kind=${of.closed ? "plain" : "bad"}>${of.error.step_id && html`<b>Step ${of.error.step_id}: </b>`}<${Prose} text=${of.error.message} isSentence=${false} /><//>`}
  ${of.closed && html`<${Note} kind="plain">Closed by ${of.closed.by}, <${Time} at=${of.closed.at} />: ${of.closed.reason}<//>`}`;

export const remarkOf = (lineage) => lineage.flags[0] ?? (lineage.waiting_for ? waitWords(lineage.waiting_for) : lineage.error?.message);

export const Cause = ({ of }) => of.transfer
  ? html`<div><b>Heard: </b><${Intent} of=${of.transfer} /></div>`
  : Object.keys(of.trigger_fields).length > 0 && html`<div class="faint small fields">
      ${Object.entries(of.trigger_fields).map(([name, value]) => html`<span><bdi>${name}</bdi>: <bdi>${value}</bdi></span> `)}
    </div>`;

export function Money({ of, most = Infinity, isBrief = false }) {
  const payments = of.payments.slice(0, most);
  const total = sum(Object.values(of.counts));
  return html`
    ${payments.map((payment) => html`<${Payment} key=${payment.step_id} of=${payment} isBrief=${isBrief} />`)}
    ${of.approval_calls > 1 && html`<div class="faint small">Its approval is for ${counted(of.approval_calls, "call")} in all.</div>`}
    ${total > payments.filter((each) => !each.is_undo && each.state !== "not_sent").length && html`<div class="faint small">All its sends: ${stateCounts(of.counts)}</div>`}
    ${sum(Object.values(of.undo_counts)) > payments.filter((each) => each.is_undo).length && html`<div class="small"><b>Its rollback's sends: ${stateCounts(of.undo_counts)}</b></div>`}`;
}
