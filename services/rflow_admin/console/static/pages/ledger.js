// What left, who agreed, and is that all?
import { download, session, workflowIn } from "../api.js";
import { deployment } from "../deployment.js";
import { html, useState } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Card, Chart, Filter, Note, Pager, Table, Title, choicesOf, pageStart } from "../parts/layout.js";
import { Address, Amount, Transaction, amountText, explorerUrl, networkIn, sumIn } from "../parts/money.js";
import { RunLink, Time, counted, timeZone, usesUtc } from "../parts/text.js";
import { Reconciliation } from "./reconciliation.js";
import { WorkflowFilter } from "./runs.js";
import { Balances, Budgets } from "./wallets.js";

const PAGE = 25;
const DAY = 86_400_000;
const MOST_BARS = 92;
const KINDS = { transfer: "Out", receipt: "In", fee: "Fee", allowance: "Allowance" };

const dayOf = (moment, zone) => new Date(moment).toLocaleDateString("sv", { timeZone: zone });

/** A line's amount. The ledger's own figure comes first, since a limited API token cannot read the directory. */
const amountOf = (directory, line) => ({ ...sumIn(directory, line.network, line.token, line.raw_amount, line.kind), ...(line.amount != null && { amount: line.amount }) });

/** Each token's totals by kind, and what left and came on each day. The busiest token is first. */
function byToken(totals) {
  const tokens = new Map();
  for (const { network, token, kind, group, raw_amount, lines } of totals) {
    const key = `${network} ${token}`;
    const own = tokens.get(key) ?? tokens.set(key, { key, network, token, lines: 0, sums: {}, days: {} }).get(key);
    own.lines += kind === "fee" ? 0 : lines;
    own.sums[kind] = (own.sums[kind] ?? 0n) + BigInt(raw_amount);
    (own.days[group] ??= {})[kind] = raw_amount;
  }
  return [...tokens.values()].sort((one, other) => other.lines - one.lines);
}

function Days({ of, period, directory }) {
  const first = Date.parse(period.from);
  const last = Date.parse(period.to);
  const count = Math.min((last - first) / DAY + 1, MOST_BARS);
  if (!(count > 0)) return null;
  const days = Array.from({ length: count }, (_, place) => dayOf(last - (count - 1 - place) * DAY, "UTC"));
  const words = (day, kind) => amountText(sumIn(directory, of.network, of.token, of.days[day]?.[kind] ?? 0));
  const bars = days.map((day) => ({
    label: `${day}: ${words(day, "transfer")} out, ${words(day, "receipt")} in`,
    parts: [["out", Number(of.days[day]?.transfer ?? 0)], ["good", Number(of.days[day]?.receipt ?? 0)]],
  }));
  const { unit } = sumIn(directory, of.network, of.token, 0);
  return html`<div><h3>${unit} on ${of.network}, by day</h3><${Chart} bars=${bars} label=${bars.filter((_, place) => of.days[days[place]]).map(({ label }) => label).join("; ") || "Nothing on these days"} />
    <div class="row faint small"><span>${days[0]}</span><span class="row apart"><span class="key out">out</span><span class="key good">in</span></span><span>${days.at(-1)}</span></div></div>`;
}

function Totals({ filters, directory }) {
  const read = useLive("ledger/summary", { ...filters, by: "day" }, 5000);
  return html`<${Card} title="Totals">${whenRead(read, ({ items, unbooked }) => {
    const tokens = byToken(items);
    const total = (kind) => ({ network, token, sums }) => sums[kind] != null && html`<${Amount} of=${sumIn(directory, network, token, sums[kind], kind)} />`;
    return html`${unbooked > 0 && html`<${Note}>The ledger still lacks ${counted(unbooked, "send")} of an earlier release.<//>`}
      <${Table} items=${tokens} keyOf=${({ key }) => key} empty="Nothing moved in this period." columns=${{
        Network: ({ network }) => network, "Out#": total("transfer"), "In#": total("receipt"), "Fees#": total("fee"),
        "Allowances#": tokens.some(({ sums }) => sums.allowance != null) && total("allowance"),
      }} />
      <div class="columns">${tokens.filter(({ sums }) => sums.transfer || sums.receipt).slice(0, 4).map((each) => html`<${Days} key=${each.key} of=${each} period=${filters} directory=${directory} />`)}</div>`;
  })}<//>`;
}

function Lines({ filters, query, directory }) {
  const read = useLive("ledger", { ...filters, order: "newest", limit: PAGE, after: pageStart(query) }, 5000);
  const [problem, setProblem] = useState(null);
  const save = () => download("ledger/export", filters, `ledger-${filters.from}-to-${filters.to}.csv`).then(() => setProblem(null), (error) => setProblem(error.message));
  return html`<${Card} title="Lines" aside=${html`<button onClick=${save}>Download CSV</button>`}>
    <div role="alert">${problem && html`<${Note} kind="bad">Nothing was downloaded. ${problem}<//>`}</div>
    ${whenRead(read, ({ items, next }) => html`<${Table} items=${items} empty="No line fits." keyOf=${(line) => [line.tx_hash, line.kind, line.token, line.account, line.run_id, line.step_id, line.counterparty, line.raw_amount].join()} columns=${{
      Time: ({ time, final }) => html`<${Time} at=${time} />${!final && html`<div class="faint small">not final</div>`}`,
      Kind: ({ kind, signer }) => html`${KINDS[kind]}<div class="faint small">${signer}</div>`,
      "Amount#": (line) => html`<${Amount} of=${amountOf(directory, line)} />`,
      Counterparty: (line) => line.counterparty && html`<${Address} address=${line.counterparty} name=${networkIn(directory, line.network).addresses[line.counterparty]} />`,
      Why: ({ run_id, workflow, approved_by }) => html`${workflow} ${run_id && html`<${RunLink} id=${run_id} />`}${approved_by.length > 0 && html`<div class="small">approved by ${approved_by.join(", ")}</div>`}`,
      Transaction: (line) => html`<${Transaction} hash=${line.tx_hash} url=${explorerUrl(directory, line)} />`,
    }} /><${Pager} next=${next} size=${PAGE} shown=${items.length} />`)}<//>`;
}

export function Ledger({ query }) {
  usesUtc.use();
  const { directory } = deployment.use();
  const timezone = timeZone();
  const { signer, network, token, counterparty, to = dayOf(Date.now(), timezone) } = query;
  const from = query.from ?? dayOf((Date.parse(to) || Date.now()) - 6 * DAY, "UTC");
  const filters = { from, to, timezone, signer, network, token, counterparty, workflow: workflowIn(query) };
  const known = (directory?.networks ?? []).flatMap(({ tokens }) => Object.entries(tokens)).filter(([, { decimals }]) => decimals != null);
  const tokens = { "": "All", ...Object.fromEntries(known.map(([address, { unit }]) => [address, address === "native" ? "Native coin" : unit])) };
  const isWhole = !session.get().me.workflows;
  return html`<${Title} text="Ledger"><span class="faint">Days begin in ${timezone}</span><//>
    <div class="filters card">
      <${Filter} name="from" label="From" type="date" fallback=${from} /><${Filter} name="to" label="To" type="date" fallback=${to} />
      ${isWhole && html`<${Filter} name="signer" label="Signer" options=${choicesOf(directory?.signers.map(({ name }) => name) ?? [])} />
        <${Filter} name="network" label="Network" options=${choicesOf(directory?.networks.map(({ name }) => name) ?? [])} />
        <${Filter} name="token" label="Token" options=${tokens} />`}
      <${WorkflowFilter} query=${query} /><${Filter} name="counterparty" label="Counterparty" type="search" placeholder="0x…" />
    </div>
    ${isWhole && html`<${Reconciliation} period=${{ from, to, timezone }} />`}
    <${Totals} filters=${filters} directory=${directory} /><${Lines} filters=${filters} query=${query} directory=${directory} />
    ${isWhole && html`<${Balances} day=${to} timezone=${timezone} /><${Budgets} />`}`;
}
