// Steps drawn in order, for a workflow and for a run's path through it.
import { html } from "../html.js";
import { Badge, tone } from "./layout.js";
import { spaced } from "./text.js";

export const Node = ({ name, action, status, aside, children }) => html`<li class=${status ? tone(status) : "unreached"}>
  <div class="row"><b>${name}</b><span class="faint">${action && spaced(action)}</span><${Badge} word=${status} /><span class="row apart small">${aside}</span></div>
  ${children}
</li>`;

export const Settings = ({ of }) => html`<div class="faint small fields">
  ${Object.entries(of).map(([name, value]) => html`<span>${name}: <code>${value}</code></span> `)}
</div>`;

export function Outline({ of }) {
  const options = { "only if": of.condition, "for each of": of.for_each, approval: of.approval, "undone by": of.compensate?.map(spaced).join(", ") };
  return html`<${Settings} of=${{ ...of.settings, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value)) }} />`;
}
