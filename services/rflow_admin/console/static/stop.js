// The emergency stop, which every page has within reach.
import { may } from "./api.js";
import { Action, Dialog, NeedsRole, overlay, propose } from "./change.js";
import { deployment } from "./deployment.js";
import { html } from "./html.js";
import { whenRead } from "./live.js";
import { Badge } from "./parts/layout.js";

const freezing = (name) => ({ path: `signers/${name}/freeze`, fields: {} });

function Choices({ status, directory }) {
  const signers = [...new Map(status.signers.map((signer) => [signer.name, signer])).values()];
  // A pool stops with its members.
  const isPool = (name) => directory?.signers.some((each) => each.name === name && each.kind === "pool");
  const live = signers.filter(({ name, frozen }) => !frozen && !isPool(name));
  return html`
    <p>A frozen signer begins no transaction. What is in flight may still be mined. A paused workflow holds its runs at their next step.</p>
    <${NeedsRole} to="stop anything" />
    ${may("operator") && live.length > 0 && html`<p><button class="danger wide" onClick=${() => propose("Freeze every signer", live.map(({ name }) => freezing(name)))}>Freeze every signer</button></p>`}
    <ul class="choices">
      ${signers.map(({ name, frozen }) => html`<li key=${name}><span>Signer <b>${name}</b></span>
        ${frozen ? html`<${Badge} word="frozen" />` : html`<${Action} label="Freeze" about=${name} ...${freezing(name)} />`}</li>`)}
      ${status.workflows.map(({ name, paused_by }) => html`<li key=${`w ${name}`}><span>Workflow <b>${name}</b></span>
        ${paused_by === "operator" ? html`<${Badge} word="paused" />` : html`<${Action} label="Pause" about=${name} path=${`workflows/${name}/pause`} />`}</li>`)}
    </ul>`;
}

function Stop() {
  const { status, directory } = deployment.use();
  return html`<${Dialog} title="Emergency stop">
    ${whenRead(status, (data) => html`<${Choices} status=${data} directory=${directory} />`)}
    <div class="row decide"><button onClick=${() => overlay.set(null)}>Close</button></div>
  <//>`;
}

export const StopButton = () => html`<button class="danger stop" aria-label="Emergency stop" onClick=${() => overlay.set(html`<${Stop} />`)}>Stop</button>`;
