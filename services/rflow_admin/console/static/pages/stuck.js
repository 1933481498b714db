import { get } from "../api.js";
import { action } from "../change.js";
import { badge, card, el, runLink, table, text, time } from "../dom.js";

const RUN = { Run: (item) => runLink(item.run_id ?? item.id), Workflow: ({ workflow }) => workflow };
const buttons = (...actions) => el("div.row", actions);

// For each kind of finding that one call mends: its button, and that call.
const REPAIRS = {
  halt: (name) => action("Resume", `workflows/${name}/resume`),
  open_circuit: (name) => action("Reset", `circuits/${name}/reset`),
  frozen_signer: (name) => action("Unfreeze", `signers/${name}/unfreeze`),
  halted_network: (name) => action("Resume", `networks/${name}/resume`),
  stale_approval: (id) => action("Expire", `approvals/${id}/expire`),
  overdue_wait: (id) => action("Cancel wait", `waits/${id}/cancel`),
  stuck_nonce: (name) => action("Cancel sends", `signers/${name}/freeze`, { fields: { cancel_pending: true } }),
  dead_letters: (workflow) => action("Retry all", "runs/retry", { fields: { workflow, status: "dead_letter" } }),
};

export async function stuck() {
  const [state, doctor, dead, halfUndone, sends] = await Promise.all([
    get("state"),
    get("doctor", { deep: true }),
    get("runs", { status: "dead_letter" }),
    get("runs", { status: "rollback_failed" }),
    get("sends", { pending: true }),
  ]);
  const section = (title, columns, items) => items.length > 0 && card(title, table(columns, items));
  const sections = [
    section("What doctor finds", {
      Kind: ({ kind }) => badge(kind),
      Problem: ({ message, hint }) => [message, el("pre", hint)],
      "": ({ kind, subject }) => buttons(REPAIRS[kind]?.(subject)),
    }, doctor.findings),
    section("Dead letters and failed rollbacks", {
      ...RUN,
      Error: ({ error }) => error?.message,
      "": ({ id, status }) => status === "dead_letter"
        ? buttons(action("Retry", `runs/${id}/retry`), action("Dismiss", `runs/${id}/dismiss`))
        : buttons(action("Roll back", `runs/${id}/rollback`)),
    }, [...dead.items, ...halfUndone.items]),
    section("Sends that are held up", { ...RUN, Nonce: ({ nonce }) => nonce, Problem: ({ waiting_for }) => waiting_for },
      sends.items.filter(({ waiting_for }) => waiting_for)),
    section("Waiting for an event", {
      ...RUN,
      Event: ({ event, match }) => [`${event.contract}.${event.name} `, el("code", text(match))],
      Deadline: ({ deadline }) => time(deadline),
      "": ({ run_id }) => buttons(action("Cancel wait", `waits/${run_id}/cancel`)),
    }, state.waits),
    section("Waiting for a time", {
      ...RUN,
      Step: ({ step_id }) => step_id,
      Wakes: ({ wake_at }) => time(wake_at),
      "": ({ run_id }) => buttons(action("Wake", `delays/${run_id}/wake`)),
    }, state.delays),
  ].filter(Boolean);
  const isCut = dead.next || state.truncated.some((name) => ["waits", "delays"].includes(name));
  return [
    el("h1", "Stuck work"),
    sections.length ? sections : card(null, el("p.faint", "Nothing is stuck.")),
    isCut && el("p.faint", "These are the newest. The Runs page has the rest."),
  ];
}
