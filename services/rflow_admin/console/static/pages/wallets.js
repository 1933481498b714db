// Signers with their balances and budgets, what they have in flight, and the address sets.
import { job } from "../api.js";
import { Action, NeedsRole } from "../change.js";
import { deployment } from "../deployment.js";
import { html, useState } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Badge, Card, Filter, Note, Pager, Table, Title, choicesOf, pageStart } from "../parts/layout.js";
import { Address, Amount, State, Transaction, carrierWords, explorerUrl, networkIn, sumIn } from "../parts/money.js";
import { Prose, RunLink, Time, grouped } from "../parts/text.js";
import { LiftFreeze } from "./recovery.js";

const PAGE = 25;
const KINDS = { pool: "a pool of", "safe module": "a Safe, through the module", "safe proposer": "a Safe, proposed by", hd: "derived addresses" };

function Signers({ status, directory }) {
  const entry = (name) => directory?.signers.find((each) => each.name === name);
  return html`<${Card} title="Signers">${whenRead(status, ({ signers }) => html`<${Table} items=${signers} keyOf=${({ name, network }) => `${name} ${network}`} columns=${{
    Signer: ({ name, network, address }) => html`<b>${name}</b> on ${network}
      ${KINDS[entry(name)?.kind] && html` <span class="faint">${KINDS[entry(name).kind]} ${entry(name).keys.join(", ")}</span>`}${address && html`<div><${Address} address=${address} /></div>`}`,
    State: ({ frozen, awaits_key, low_balance, is_current }) => html`<${Badge} word=${frozen ? "frozen" : !is_current || status.isOld ? "unknown" : awaits_key ? "no key" : low_balance ? "low" : "OK"} />${frozen && html` <span class="small">${frozen}</span>`}`,
    "Coin#": ({ balance, network, is_current }) => balance != null && (is_current && !status.isOld ? html`<${Amount} of=${sumIn(directory, network, "native", balance)} />` : "unknown"),
    "In flight#": ({ in_flight }) => grouped(in_flight),
    "": ({ name, frozen }) => html`<div class="row">${frozen ? html`<${LiftFreeze} name=${name} why=${frozen} />` : html`<${Action} label="Freeze" about=${name} path=${`signers/${name}/freeze`} />`}</div>`,
  }} />`)}<${NeedsRole} to="freeze or unfreeze one" /><//>`;
}

export const Budgets = () => html`<${Card} title="Budgets">${whenRead(useLive("budgets", {}, 5000), ({ items }) => html`<${Table} items=${items} empty="No signer has a budget." columns=${{
  Signer: ({ signer, whole }) => `${signer} on ${whole.network}`,
  "Budget#": ({ whole, per }) => html`<${Amount} of=${whole} /> per ${per}`,
  "Spent#": ({ spent }) => html`<${Amount} of=${spent} />`,
  "Left#": ({ left }) => html`<${Amount} of=${left} />`,
  Used: ({ spent, whole, signer }) => html`<meter aria-label=${`Used of the budget of ${signer}`} value=${Number(spent.raw_amount) / (Number(whole.raw_amount) || 1)} high="0.8" optimum="0"></meter>`,
}} />`)}<//>`;

export function Balances({ day, timezone }) {
  const { directory } = deployment.use();
  const [read, setRead] = useState(null);
  function start() {
    setRead({});
    job("ledger/balances", { at: day, timezone }).then((data) => setRead({ data, day }), (error) => setRead({ error }));
  }
  const held = (balance, raw) => (raw == null ? "unknown" : html`<${Amount} of=${sumIn(directory, balance.network, balance.token, raw)} />`);
  return html`<${Card} title="Balances" aside=${html`<button onClick=${start}>Read those of ${day}</button>`}>
    ${!read ? html`<p class="faint">An executor reads them from the chain when you ask.</p>` : whenRead(read, ({ balances, created_at }) => html`
      <p class="faint small">Of ${read.day}, as read at <${Time} at=${created_at} />.</p>
      <${Table} items=${balances} columns=${{
        Account: ({ signer, network, account }) => html`<${Address} address=${account} name=${`${signer} on ${network}`} />`,
        "Opening#": (balance) => held(balance, balance.raw_opening),
        "Closing#": (balance) => held(balance, balance.raw_closing),
      }} />`)}<//>`;
}

function OpenSends({ query, directory }) {
  const read = useLive("sends", { pending: true, limit: PAGE, after: pageStart(query, "sends") });
  return html`<${Card} title="Waiting and in flight">${whenRead(read, ({ items, next }) => html`<${Table} items=${items} keyOf=${({ id }) => id} empty="Nothing is waiting or in flight." columns=${{
    Run: ({ run_id, workflow }) => html`<${RunLink} id=${run_id} /> <span class="faint">${workflow}</span>`,
    Signer: ({ signer, carrier, nonce }) => [signer, carrier && carrierWords(carrier), nonce != null && `nonce ${nonce}`].filter(Boolean).join(", "),
    To: ({ recipient, network }) => html`<${Address} address=${recipient} name=${networkIn(directory, network).addresses[recipient]} />`,
    State: (send) => html`<${State} state=${send.status === "queued" ? "waiting" : "in_flight"} /> ${send.tx_hash && html`<${Transaction} hash=${send.tx_hash} url=${explorerUrl(directory, send)} />`}
      ${send.waiting_for && html`<div class="small"><${Prose} text=${send.waiting_for} /></div>`}`,
  }} /><${Pager} name="sends" next=${next} size=${PAGE} shown=${items.length} />`)}<//>`;
}

function AddressSets({ query }) {
  const sets = useLive("address-sets", {}, 5000);
  const chosen = sets.data?.items.find(({ name }) => name === query.set) ?? sets.data?.items[0];
  const sought = /^0x[0-9a-f]{40}$/i.test(query.member) ? { address: query.member } : { key: query.member };
  const members = useLive(chosen && `address-sets/${chosen.name}`, { ...sought, limit: PAGE, after: pageStart(query) }, 5000);
  return html`<${Card} title="Address sets">${whenRead(sets, ({ items }) => (!chosen ? html`<p class="faint">The project has none.</p>` : html`
    <div class="filters"><${Filter} name="set" label="Set" options=${choicesOf(items.map(({ name }) => name), null)} fallback=${chosen.name} /><${Filter} name="member" label="Address or key" type="search" /></div>
    ${chosen.signer && html`<p class="faint small">Derived by ${chosen.signer}. The next index is ${grouped(chosen.next_index)}.</p>`}
    ${chosen.signer && chosen.stopped && html`<${Note} kind="bad">It hands out no addresses: <${Prose} text=${chosen.stopped} isSentence=${false} /><//>`}
    ${whenRead(members, (page) => html`<${Table} items=${page.items} keyOf=${({ address }) => address} empty=${query.member ? "No member fits." : "It has no members."} columns=${{
      Address: ({ address }) => html`<${Address} address=${address} />`,
      Key: ({ key }) => key,
      Path: chosen.signer && (({ path }) => html`<code>${path}</code>`),
      State: ({ state }) => html`<${Badge} word=${state} />`,
      Added: ({ created_at }) => html`<${Time} at=${created_at} />`,
    }} /><${Pager} next=${page.next} size=${PAGE} shown=${page.items.length} />`)}`))}<//>`;
}

export function Wallets({ query }) {
  const { status, directory } = deployment.use();
  return html`<${Title} text="Wallets" /><${Signers} status=${status} directory=${directory} /><${Budgets} />
    <${OpenSends} query=${query} directory=${directory} /><${AddressSets} query=${query} />`;
}
