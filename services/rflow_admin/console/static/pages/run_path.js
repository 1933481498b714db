// A run's way through its steps, with what happened at each.
import { Action } from "../change.js";
import { html } from "../html.js";
import { Badge, Details, Note, Pager, Table, statusWords } from "../parts/layout.js";
import { itemKey } from "../parts/money.js";
import { Node, Outline } from "../parts/path.js";
import { Prose, Time, asText, counted, duration, grouped } from "../parts/text.js";
import { href } from "../route.js";

export const toReplay = ({ new_run_id }) => (location.hash = href(`runs/${new_run_id}`));

const isUndo = (key) => /^[^/]+(\/item\/[^/]*)?\/undo/.test(key);
const spanOf = ({ attempts }) => attempts.length > 0 && [Date.parse(attempts[0].started_at), Date.parse(attempts.at(-1).finished_at)];

function Timing({ step, whole }) {
  const span = !step.inherited && spanOf(step);
  if (!span) return step.inherited && html`<span class="faint">from the record</span>`;
  const share = (milliseconds) => `${(100 * milliseconds) / (whole[1] - whole[0] || 1)}%`;
  return html`<span class="faint" title=${step.attempts[0].started_at}>${duration(span[1] - span[0])}</span>
    <span class="timing" aria-hidden="true"><span style=${{ marginLeft: share(span[0] - whole[0]), width: share(span[1] - span[0]) }}></span></span>`;
}

const Outcome = ({ of }) => html`
  ${of.error && html`<${Note} kind="bad"><${Prose} text=${of.error.message} /><//>`}
  ${of.attempts.length > 1 && html`<details><summary>${counted(of.attempts.length, "attempt")}</summary>${of.attempts.map((attempt) =>
    html`<div class="small"><${Time} at=${attempt.finished_at} /> <${Badge} word=${attempt.outcome} /> ${attempt.error?.message}</div>`)}</details>`}
  ${of.output != null && of.action !== "for_each" && html`<${Details} title="Output" value=${of.output} />`}`;

const Items = ({ of, counts }) => html`<details><summary>Items: ${Object.entries(counts).map(([status, count]) => `${grouped(count)} ${statusWords(status)}`).join(", ")}</summary>
  <${Table} items=${of} keyOf=${({ id }) => id} empty="Its items are on another page." columns=${{
    Item: ({ id }) => html`<code>${itemKey(id)}</code>${isUndo(id) && " (its rollback)"}`,
    Status: ({ status }) => html`<${Badge} word=${status} />`,
    Result: ({ error, output, transactions }) => error?.message ?? (output != null && !transactions.length && html`<code class="clamp">${asText(output)}</code>`),
  }} /></details>`;

export function Path({ of: { run, outline, summary, offers, reorgs, signals }, size }) {
  const steps = new Map(run.steps.map((step) => [step.id, step]));
  const times = run.steps.filter((step) => !step.inherited && !isUndo(step.id)).map(spanOf).filter(Boolean).flat();
  const whole = [Math.min(...times), Math.max(...times)];
  const reorgsAt = (id) => reorgs.filter(({ step_id }) => step_id === id).map(({ text }) => html`<${Note}><b>Reorg: </b>${text}.<//>`);
  const isNewest = run.id === summary.run_id;

  function node(written) {
    const { id } = written;
    const step = steps.get(id);
    const counts = run.item_counts[id];
    const signal = signals.find(({ name }) => name === written.settings.signal);
    const status = step?.status ?? (counts && run.error?.step_id === id ? "failed" : null);
    const aside = html`${step && html`<${Timing} step=${step} whole=${whole} />`}
      ${isNewest && offers.replay_after.includes(id) && html`<${Action} label="Replay from here" about=${`after ${id}`} kind="link" path=${`runs/${run.id}/replay`} fields=${{ from_checkpoint_id: id }} then=${toReplay} />`}`;
    return html`<${Node} key=${id} name=${id} action=${written.action} status=${status} aside=${aside}>
      <${Outline} of=${written} />
      ${run.approvals.filter(({ step_id }) => step_id.split("/")[0] === id).map((approval) => html`<div key=${approval.id} class="small">
        <a href=${href(`approvals/${approval.id}`)}>Its approval</a> ${approval.standing}${approval.decided_at && html`, <${Time} at=${approval.decided_at} />`}</div>`)}
      ${step?.status === run.status && run.waiting_for && html`<div class="small">Waiting: <${Prose} text=${run.waiting_for} isSentence=${false} /></div>`}
      ${signal && html`<${Details} title=${`The signal ${signal.name} has come, by ${signal.source}`} value=${signal.body} />`}
      ${reorgsAt(id)}${step && html`<${Outcome} of=${step} />`}
      ${counts && html`<${Items} of=${run.steps.filter((each) => each.id.startsWith(`${id}/item/`))} counts=${counts} />`}
    <//>`;
  }

  return html`
    ${run.settled_at && !run.steps.length && run.status === "completed" && html`<p class="faint">Retention has removed its steps.</p>`}
    <ol class="path">
      <${Node} name="Trigger" action=${run.trigger_kind} status="completed" aside=${html`<span class="faint"><${Time} at=${run.created_at} /></span>`}>
        ${reorgsAt(null)}<${Details} title="What it brought" value=${run.trigger} /><//>
      ${outline.map(node)}
      ${run.steps.filter(({ id }) => isUndo(id) && !itemKey(id)).map((step) =>
        html`<${Node} key=${step.id} name=${`Undo of ${step.id.replace("/undo", "")}`} action=${step.action} status=${step.status}><${Outcome} of=${step} /><//>`)}
    </ol>
    ${Object.keys(run.item_counts).length > 0 && html`<${Pager} name="items" next=${run.next_items} size=${size} shown=${0} words=${["Previous items", "Next items"]} />`}`;
}
