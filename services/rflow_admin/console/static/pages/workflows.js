// What does this workflow do?
import { session } from "../api.js";
import { Action, NeedsRole } from "../change.js";
import { UNDER_WAY, countOf, deployment } from "../deployment.js";
import { html } from "../html.js";
import { useLive, whenRead } from "../live.js";
import { Badge, Card, Facts, Filter, Pager, Table, Title, pageStart } from "../parts/layout.js";
import { Node, Outline, Settings } from "../parts/path.js";
import { Time, asText, counted, grouped, spaced } from "../parts/text.js";
import { href } from "../route.js";

const PAUSES = { operator: "paused", halt: "halted", circuit_breaker: "breaker open" };
const Pause = ({ by }) => html`<${Badge} word=${by ? (by === "operator" ? "paused" : "halted") : "OK"} text=${PAUSES[by] ?? "active"} />`;

function Switch({ name, paused_by }) {
  if (paused_by === "circuit_breaker") return html`<${Action} label="Reset" title="Reset the breaker" about=${name} path=${`circuits/${name}/reset`} />`;
  return html`<${Action} label=${paused_by ? "Resume" : "Pause"} about=${name} path=${`workflows/${name}/${paused_by ? "resume" : "pause"}`} />`;
}

export const WorkflowTable = ({ status: { data, isOld } }) => html`<${Table} items=${data.workflows} keyOf=${({ name }) => name} empty="The project has no workflow." columns=${{
  Workflow: ({ name }) => html`<a href=${href(`workflows/${name}`)}>${name}</a>`,
  State: ({ paused_by, unread_blocks }) => html`<${Pause} by=${paused_by} />
    ${paused_by && unread_blocks > 0 && html` <span class="small">${counted(unread_blocks, "block")} unread, with any triggers in them</span>`}`,
  Liveness: data.workflows.some(({ liveness }) => liveness) && (({ liveness, is_current, max_silence }) =>
    liveness && html`<${Badge} word=${is_current && !isOld ? liveness : "unknown"} /> <span class="faint small">within ${max_silence}</span>`),
  "Under way#": (workflow) => html`<a href=${href("runs", { workflow: workflow.name, show: "under_way" })}>${grouped(countOf([workflow], UNDER_WAY))}</a>`,
  "Last run": ({ last_run }) => last_run && html`<a href=${href(`runs/${last_run.id}`)}><${Time} at=${last_run.created_at} /></a>`,
  "": (workflow) => html`<${Switch} ...${workflow} />`,
}} />`;

function Values({ query, workflow }) {
  const values = useLive("values", { workflow, key: query.key, after: pageStart(query), limit: 25 }, 5000);
  return html`<${Card} title="Counters and state" aside=${html`<${Filter} name="key" label="Key" type="search" />`}>
    ${whenRead(values, ({ items, next }) => html`<${Table} items=${items} keyOf=${(value) => JSON.stringify([value.kind, value.workflow, value.namespace, value.key])} columns=${{
      Kind: ({ kind }) => kind,
      Of: ({ workflow, namespace }) => workflow ?? `the namespace ${namespace}`,
      Key: ({ key }) => html`<code>${key}</code>`,
      Value: ({ kind, value, per }) => html`<code>${kind === "counter" ? grouped(value) : asText(value)}</code>${per && ` in the last ${per}`}`,
      Changed: ({ changed_at }) => html`<${Time} at=${changed_at} />`,
    }} /><${Pager} next=${next} size=${25} shown=${items.length} />`)}<//>`;
}

export function Workflows({ query }) {
  const { status } = deployment.use();
  const own = session.get().me.workflows;
  return html`<${Title} text="Workflows" />
    ${own ? html`<${Card}><ul>${own.map((name) => html`<li><a href=${href(`workflows/${name}`)}>${name}</a></li>`)}</ul><//>` : html`
      <${Card}>${whenRead(status, () => html`<${WorkflowTable} status=${status} />`)}<${NeedsRole} to="pause or resume one" /><//>
      <${Values} query=${query} />`}`;
}

export function Workflow({ id, query }) {
  const read = useLive(`workflows/${id}`);
  const isIndexed = deployment.use().status.data?.networks.every(({ is_current }) => is_current) ?? true;
  return html`
    <${Title} text=${id}>${read.data && html`${read.data.trigger ? html`<${Pause} by=${read.data.paused_by} />` : html`<${Badge} word="removed" />`}
      <span class="row apart"><a href=${href("runs", { workflow: id })}>Its runs</a><a href=${href("audit", { workflow: id })}>Its audit</a>${(read.data.trigger || read.data.paused_by) && html`<${Switch} ...${read.data} />`}</span>`}<//>
    ${whenRead(read, (workflow) => html`
      ${workflow.description && html`<p>${workflow.description}</p>`}
      <${Card} title="What it does">${workflow.trigger ? html`<ol class="path">
        <${Node} name="Trigger" action=${workflow.trigger}><${Settings} of=${workflow.trigger_settings} /><//>
        ${workflow.steps.map((step) => html`<${Node} key=${step.id} name=${step.id} action=${step.action}><${Outline} of=${step} /><//>`)}
      </ol>` : html`<p>It is no longer in the project file.</p>`}<//>
      <${Card} title="Guards and progress"><${Facts} of=${{
        "On failure": workflow.on_failure && spaced(workflow.on_failure),
        Breaker: workflow.circuit.settings.enabled && `${spaced(workflow.circuit.state)}, with ${workflow.circuit.failures} of ${counted(workflow.circuit.settings.failure_threshold, "failure")}`,
        ...Object.fromEntries(workflow.cursors.map(({ network, block, lag }) => [
          `Read of ${network}`,
          block == null ? "nothing yet" : `to block ${grouped(block)}, ${isIndexed && lag != null ? `with ${counted(lag, "block")} unread` : "and what is unread is unknown"}`,
        ])),
      }} /><//>
      <${Values} query=${query} workflow=${id} />`)}`;
}
