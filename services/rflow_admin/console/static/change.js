// Every change goes the same way: show the plan, apply that very plan, and find out what happened if no reply comes.
import { get, may, pause, post } from "./api.js";
import { html, shared, useEffect, useLayoutEffect, useRef, useState } from "./html.js";
import { refreshAll } from "./live.js";
import { Note } from "./parts/layout.js";
import { Prose } from "./parts/text.js";
import { route } from "./route.js";

const LONGEST_ON_ITS_WAY = 300_000;
const NEEDS_REASON = /\/(reject|cancel|dismiss|close|rollback)$/;

/** What is open over the page. It is outside the page, so that no refresh can close it. */
export const overlay = shared(null);
const lastDone = shared(null);

let opened = 0;

/** `requests` are each `{path, fields}`. `Extra` may add to a plan, and `then` hears of the result. */
export const propose = (title, requests, options = {}) => overlay.set(html`<${Change} key=${++opened} title=${title} requests=${requests} ...${options} />`);

export function Action({ label, title = label, path, fields = {}, role = "operator", kind, about, ...options }) {
  const named = about ? `${title}: ${about}` : title;
  return may(role) && html`<button class=${kind} aria-label=${about && `${label}: ${about}`} onClick=${() => propose(named, [{ path, fields }], options)}>${label}</button>`;
}

export const NeedsRole = ({ role = "operator", to }) => !may(role) && html`<p class="faint">You can look, but to ${to} you need the role ${role}.</p>`;

export function Dialog({ title, children }) {
  const own = useRef();
  useLayoutEffect(() => {
    const dialog = own.current;
    const opener = document.activeElement;
    dialog.showModal();
    return () => {
      dialog.close();
      (opener.isConnected && opener !== document.body ? opener : document.querySelector("h1"))?.focus({ preventScroll: true });
    };
  }, []);
  const onCancel = (event) => {
    event.preventDefault();
    overlay.set(null);
  };
  return html`<dialog ref=${own} aria-labelledby="dialog-title" onCancel=${onCancel} onClose=${({ target }) => target.isConnected && overlay.set(null)}>
    <h2 id="dialog-title">${title}</h2>${children}
  </dialog>`;
}

export function Overlay() {
  const open = overlay.use();
  const done = lastDone.use();
  const place = route.use();
  useLayoutEffect(() => overlay.set(null), [place]);
  useEffect(() => {
    const timer = setTimeout(() => lastDone.set(null), 10_000);
    return () => clearTimeout(timer);
  }, [done]);
  return html`${open}<div class="toast" role="status">${done && html`<${Note} kind=${done.kind}><${Prose} text=${done.text} /><//>`}</div>`;
}

async function planFor(request) {
  try {
    return { ...request, plan: (await post(request.path, request.fields)).plan };
  } catch (error) {
    return error.code === "STILL_READING" ? planFor(request) : { ...request, error };
  }
}

/** Whether a plan has been applied. It asks until admin answers, through a new sign-in if need be. */
async function wasApplied(plan) {
  for (;;) {
    try {
      return (await get(`plans/${plan.id}`, {}, true)).applied;
    } catch (error) {
      if (!error.leavesDoubt && error.code !== "UNAUTHORIZED") throw error;
      await pause(1000);
    }
  }
}

function Change({ title, requests, Extra, then }) {
  const [steps, setSteps] = useState(null);
  const [notice, setNotice] = useState(null);
  const [isBusy, setBusy] = useState(false);
  const reason = useRef();
  const isOpen = useRef(true);

  async function plan(asked, why = null) {
    setBusy(true);
    setSteps(await Promise.all(asked.map(({ path, fields }) => planFor({ path, fields }))));
    setNotice(why);
    setBusy(false);
  }

  function finish(result) {
    lastDone.set({ kind: "good", text: `Done: ${title}` });
    if (isOpen.current) {
      overlay.set(null);
      if (result) then?.(result);
    }
    refreshAll();
  }

  /** The result, or true if only the audit log shows that it was applied. */
  async function apply({ path, fields, plan }, words) {
    try {
      return (await post(path, { ...fields, confirm: true, plan_id: plan.id, reason: words || null })).result;
    } catch (error) {
      if (error.leavesDoubt) setNotice("No answer came. Finding out whether it was done…");
      if (error.code !== "UNAUTHORIZED" && (await wasApplied(plan))) return true;
      throw error;
    }
  }

  /** A request whose reply was lost may still be on its way, so the audit log is watched for a while. */
  async function watch(left) {
    for (const until = Date.now() + LONGEST_ON_ITS_WAY; isOpen.current || Date.now() < until; ) {
      await pause(1000);
      if ((await Promise.all(left.map(({ plan }) => wasApplied(plan)))).every(Boolean)) return finish();
    }
  }

  async function confirm(event) {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    const ready = steps.filter((step) => step.plan);
    const words = reason.current.value.trim();
    const outcomes = await Promise.allSettled(ready.map((step) => apply(step, words)));
    const left = ready.filter((_, place) => outcomes[place].reason);
    if (!left.length) return finish(outcomes[0].value === true ? null : outcomes[0].value);
    const error = outcomes.find((outcome) => outcome.reason).reason;
    refreshAll();
    if (error.leavesDoubt) watch(left).catch(() => {});
    const verdict = error.leavesDoubt ? "Not done so far, though it may still arrive" : "Not done";
    if (!isOpen.current) return lastDone.set({ kind: "bad", text: `${verdict}: ${title}. ${error.message}` });
    if (error.code === "PLAN_STALE") return plan(left, "Things have changed meanwhile. This is the plan now: read it again.");
    setSteps(left);
    setNotice(error.leavesDoubt ? `So far it has not been done. ${error.message} It is safe to confirm again, since a plan works only once.` : `It was not done. ${error.message}`);
    setBusy(false);
  }

  useEffect(() => {
    plan(requests);
    return () => (isOpen.current = false);
  }, []);
  const isReady = steps?.some((step) => step.plan);
  useLayoutEffect(() => reason.current?.focus({ preventScroll: true }), [isReady]);

  const replan = (fields) => plan([{ path: requests[0].path, fields: { ...steps[0].fields, ...fields } }]);
  const needsReason = NEEDS_REASON.test(requests[0].path) || requests[0].fields.cancel_pending;
  return html`<${Dialog} title=${title}><form onSubmit=${confirm}>
    ${steps?.map((step) => (step.plan ? html`<${Plan} of=${step.plan} />` : html`<${Note} kind="bad"><${Prose} text=${step.error.message} /><//>`)) ?? html`<p class="faint">Working out what this would do…</p>`}
    ${Extra && steps?.[0].plan && html`<${Extra} plan=${steps[0].plan} fields=${steps[0].fields} replan=${replan} />`}
    ${isReady && html`<div class="field"><label for="reason">Reason${needsReason ? "" : " (optional)"}, for the audit log</label>
      <input id="reason" ref=${reason} maxlength="2000" autocomplete="off" required=${needsReason} pattern=${needsReason ? ".*\\S.*" : ".*"} /></div>`}
    <div role="alert">${notice && html`<${Note} kind="bad"><${Prose} text=${notice} /><//>`}</div>
    <div class="row decide">
      <button type="button" onClick=${() => overlay.set(null)}>Close</button>
      ${steps?.[0].error?.code === "IRREVERSIBLE_STEP" && html`<button type="button" onClick=${() => replan({ allow_partial: true })}>Plan a partial rollback</button>`}
      ${!isReady && steps?.[0].error.leavesDoubt && html`<button type="button" onClick=${() => plan(requests)}>Try again</button>`}
      ${isReady && html`<button class="primary" aria-disabled=${isBusy}>Confirm</button>`}
    </div>
  </form><//>`;
}

/** The plan's summary without its call, where the amounts already describe that, and in whole tokens. */
const withoutCall = ({ summary, amounts }) => (amounts[0]?.startsWith("it is for") ? summary.split(": ")[0] : summary);

const Plan = ({ of }) => html`<div class="plan">
  <p><b><${Prose} text=${withoutCall(of)} /></b></p>
  ${of.amounts.length > 0 && html`<ul class="amounts">${of.amounts.map((line) =>
    html`<li class=${line.startsWith("- ") ? "item" : null}><${Prose} text=${line.replace(/^- /, "")} isSentence=${!line.startsWith("- ")} /></li>`)}</ul>`}
  ${of.warnings.filter((warning) => !(of.amounts.length && warning.startsWith("it moves "))).map((warning) => html`<${Note}><${Prose} text=${warning} /><//>`)}
</div>`;
