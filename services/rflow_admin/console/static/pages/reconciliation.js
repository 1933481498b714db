// The last comparison of the ledger with the chain.
import { post } from "../api.js";
import { deployment } from "../deployment.js";
import { html, useState } from "../html.js";
import { refreshAll, useLive, whenRead } from "../live.js";
import { Badge, Card, Note } from "../parts/layout.js";
import { Amount, Transaction, explorerUrl, sumIn } from "../parts/money.js";
import { Prose, Time, counted, grouped } from "../parts/text.js";

function Findings({ id }) {
  const { directory } = deployment.use();
  const line = (found) => html`<li><b>${found.signer}: </b><${Prose} text=${found.message} isSentence=${false} />
    ${found.raw_amount != null && found.token && html` <${Amount} of=${sumIn(directory, found.network, found.token, String(found.raw_amount).replace("-", ""))} />`}
    ${found.tx_hash && html` <${Transaction} hash=${found.tx_hash} url=${explorerUrl(directory, found)} />`}</li>`;
  const list = (title, found, isOpen) => found.length > 0 && html`<details open=${isOpen}><summary>${title}: ${found.length}</summary><ul class="items small">${found.slice(0, 100).map(line)}</ul></details>`;
  return whenRead(useLive(`ledger/reconciliations/${id}`, {}, 60_000), (report) =>
    [list("Differences", report.differences, true), list("Unchecked", report.unchecked, true), list("Came in unasked", report.unasked, false)]);
}

function Report({ of }) {
  if (of.error) return html`<${Note} kind="bad">It could not be done, <${Time} at=${of.created_at} />: <${Prose} text=${of.error} isSentence=${false} /><//>`;
  const verdict = of.agrees ? ["agrees", "the ledger agrees with the chain"] : of.counts.differences ? ["differs", counted(of.counts.differences, "difference")] : ["unchecked", "not all could be checked"];
  const ranges = of.ranges.map(({ network, from_block, to_block }) => (to_block < from_block ? `no new block of ${network}` : `blocks ${grouped(from_block)} to ${grouped(to_block)} of ${network}`));
  return html`<p><${Badge} word=${verdict[0]} text=${verdict[1]} /> ${counted(of.transactions, "transaction")} in ${ranges.join(", ")}.
    ${" "}<span class="faint small">By ${of.actor}, <${Time} at=${of.created_at} /></span></p><${Findings} key=${of.id} id=${of.id} />`;
}

export function Reconciliation({ period }) {
  const read = useLive("ledger/reconciliations", { limit: 5 });
  const [problem, setProblem] = useState(null);
  const start = () => post("ledger/reconciliations", period).then(() => setProblem(null), (error) => setProblem(error.message)).then(refreshAll);
  return html`<${Card} title="The last reconciliation" aside=${html`<button onClick=${start}>Reconcile these days</button>`}>
    <div role="alert">${problem && html`<${Note} kind="bad">${problem}<//>`}</div>
    ${whenRead(read, ({ items }) => {
      const running = items.find(({ status }) => status === "running");
      const last = items.find(({ status }) => status !== "running");
      return html`${running && html`<p><progress aria-label="Reconciling" value=${running.percent} max="100"></progress> One is under way.</p>`}
        ${last ? html`<${Report} of=${last} />` : !running && html`<p class="faint">None has been made, so nothing shows that the ledger is all there is.</p>`}`;
    })}<//>`;
}
