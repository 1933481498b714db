// Lifting a freeze: plainly, or after a restore by matching the chain with the runs that wait.
import { Action } from "../change.js";
import { html } from "../html.js";
import { RunLink, counted } from "../parts/text.js";

const List = ({ title, of, line }) => of.length > 0 && html`<details open=${of.length <= 10}><summary>${title}: ${of.length}</summary>
  <ul class="items small">${of.map((each) => html`<li>${line(each)}</li>`)}</ul></details>`;

function Findings({ plan: { details }, fields, replan }) {
  const payment = ({ run_id, call }) => html`<${RunLink} id=${run_id} /> ${call}`;
  const say = (word, value, label) => html`<button type="button" onClick=${() => replan({ [word]: [...(fields[word] ?? []), value] })}>${label}</button>`;
  const keyOf = ({ run_id, step_id }) => `${run_id}:${step_id}`;
  return html`
    <${List} title="Paid already, and adopted" of=${details.matched} line=${(each) => html`${payment(each)}, in <code>${each.tx_hash}</code>`} />
    <${List} title="Held for you to decide" of=${details.held} line=${(each) => html`${payment(each)}. <b>${each.why}</b>
      <div class="row">${say("paid", keyOf(each), "It was paid")}${say("unpaid", keyOf(each), "It was not paid")}</div>`} />
    <${List} title="On the chain, with no run" of=${details.without_run} line=${(each) => html`${each.raw_amount} units of ${each.token} to ${each.to}, in <code>${each.tx_hash}</code>
      <div class="row">${say("forget", each.tx_hash, "Forget it")}</div>`} />
    <${List} title="To be sent" of=${details.will_send} line=${payment} />
    ${details.pending > 0 && !fields.cancel_pending && html`<p><button type="button" onClick=${() => replan({ cancel_pending: true })}>Race the ${counted(details.pending, "pending transaction")}</button></p>`}`;
}

/** The buttons that lift a freeze. After a restore only a recovery is offered, since a plain unfreeze could pay twice. */
export function LiftFreeze({ name, why = "", onlyRecovers = why.includes("restored from a backup") }) {
  return html`${!onlyRecovers && html`<${Action} label="Unfreeze" about=${name} path=${`signers/${name}/unfreeze`} />`}
    ${(onlyRecovers || !/(^|: | frozen )by /.test(why)) && html`<${Action} label="Recover" about=${name} path=${`signers/${name}/recover`} Extra=${Findings} />`}`;
}
