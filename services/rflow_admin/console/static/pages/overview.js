// Is all well?
import { UNDER_WAY, countOf, deployment } from "../deployment.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Badge, Card, Chart, Note, Table, Title, statusWords, tone } from "../parts/layout.js";
import { Prose, Time, counted, grouped, sum } from "../parts/text.js";
import { href } from "../route.js";
import { WorkflowTable } from "./workflows.js";

const UNKNOWN = html`<${Badge} word="unknown" />`;

function Activity({ hours }) {
  const other = hours === 1 ? html`<a href=${href("", { hours: 24 })}>Show 24 hours</a>` : html`<a href=${href("")}>Show one hour</a>`;
  return html`<${Card} title="Runs that ended" aside=${other}>${whenRead(useLive("activity", { hours }, 5000), ({ buckets }) => {
    const statuses = [...new Set(buckets.flatMap(({ runs }) => Object.keys(runs)))].sort();
    const words = (pick) => statuses.filter(pick).map((status) => `${grouped(pick(status))} ${statusWords(status)}`).join(", ");
    const total = (status) => sum(buckets.map(({ runs }) => runs[status] ?? 0));
    const bars = buckets.map(({ start, runs }) => ({
      label: `${new Date(start).toLocaleTimeString()} ${words((status) => runs[status])}`,
      parts: statuses.map((status) => [tone(status), runs[status] ?? 0]),
    }));
    if (!statuses.length) return html`<p class="faint">None in the last ${counted(hours, "hour")}.</p>`;
    return html`<${Chart} bars=${bars} label=${words(total)} />
      <div class="row small"><span class="faint">${hours} h ago</span>
        <span class="row apart">${statuses.map((status) => html`<${Badge} word=${status} text=${words((each) => each === status && total(each))} />`)}</span>
        <span class="faint">now</span></div>`;
  })}<//>`;
}

function Figures({ workflows, pending_approvals }) {
  const broken = useLive("lineages", { show: "needs_repair", limit: 1 }).data?.total;
  const completed = useLive("lineages", { show: "completed", limit: 1 }, 5000).data?.total;
  const figure = (label, link, count) => html`<a class="card" href=${link}><b>${count == null ? "…" : grouped(count)}</b>${label}</a>`;
  return html`<div class="figures">
    ${figure("Completed", href("runs", { show: "completed" }), completed)}
    ${figure("Under way", href("runs", { show: "under_way" }), countOf(workflows, UNDER_WAY))}
    ${figure("To approve", href("approvals"), pending_approvals)}
    ${figure("Need repair", href("problems"), broken)}
  </div>`;
}

function networkState({ is_current, halted, error, throttled_by, head }) {
  if (!halted && (!is_current || (head == null && !error))) return UNKNOWN;
  return html`<${Badge} word=${halted ? "halted" : error ? "error" : throttled_by.length ? "throttled" : "OK"} />
    ${throttled_by.length > 0 && html` <span class="faint small">by ${throttled_by.join(", ")}</span>`}`;
}

function Parts({ status, isOld }) {
  const isKnown = (network) => !isOld && network.is_current && !network.error;
  return html`<div class="columns">
    <${Card} title="Networks"><${Table} items=${status.networks} keyOf=${({ name }) => name} columns=${{
      Network: ({ name }) => name,
      State: (network) => (isOld ? UNKNOWN : networkState(network)),
      "Head#": (network) => (isKnown(network) && network.head != null ? grouped(network.head) : "unknown"),
      "Lag#": (network) => (isKnown(network) && network.lag != null
        ? [grouped(network.lag), network.backfill && ` (${network.backfill.percent}%, about ${network.backfill.seconds_left} s left)`] : "unknown"),
    }} /><//>
    <${Card} title="Services"><${Table} items=${status.services} keyOf=${({ name }) => name} columns=${{
      Service: ({ name }) => name,
      State: ({ replicas, reasons }) => (isOld ? UNKNOWN : html`<${Badge} word=${!replicas ? "down" : reasons.length ? "degraded" : "OK"} />`),
      "Replicas#": ({ replicas }) => (isOld ? "unknown" : replicas),
    }} /><//>
  </div>`;
}

export function Overview({ query }) {
  const { status } = deployment.use();
  const { data, isOld } = status;
  const since = (reason) => data.incidents.find(({ message }) => message === reason)?.opened_at;
  return html`
    <${Title} text=${data?.project ?? "Overview"}>${data && html`
      <${Badge} word=${isOld ? "unknown" : data.healthy ? "healthy" : "unhealthy"} /><span class="faint">revision ${data.revision}</span>`}<//>
    ${whenRead(status, () => html`
      <div>${data.reasons.slice(0, 5).map((reason) => html`<${Note} key=${reason} kind="bad"><${Prose} text=${reason} />
        ${since(reason) && html` Since <${Time} at=${since(reason)} />.`}<//>`)}</div>
      ${data.reasons.length > 0 && html`<p><a href=${href("problems")}>See all problems, and what mends each</a></p>`}
      <${Figures} ...${data} />
      <${Activity} hours=${query.hours === "24" ? 24 : 1} />
      <${Card} title="Workflows"><${WorkflowTable} status=${status} /><//>
      <${Parts} status=${data} isOld=${isOld} />`)}`;
}
