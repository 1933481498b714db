import { get } from "../api.js";
import { action } from "../change.js";
import { badge, card, details, el, facts, link, note, runLink, text, time, tone, units } from "../dom.js";
import { callFacts } from "./approvals.js";

const ITEMS = 100;
const REPAIRABLE = ["completed", "failed", "dead_letter", "cancelled", "rollback_failed"];

function repairs(run) {
  const on = (statuses, label, path) => statuses.includes(run.status) && action(label, path);
  const own = (verb) => `runs/${run.id}/${verb}`;
  const unknown = run.steps.filter((step) => step.transactions.at(-1)?.effect === "unknown").map((step) => step.id);
  const say = (label, fields) => action(label, own(run.status === "rollback_failed" ? "rollback" : "retry"), { fields });
  if (run.id !== run.lineage.at(-1) || (run.closed && !run.flags.length)) return null;
  return [
    // With several, each needs its own answer, which `rflowctl runs retry` takes.
    unknown.length === 1 && [say("It paid", { paid: unknown }), say("It did not pay", { unpaid: unknown })],
    on(["waiting_event"], "Cancel wait", `waits/${run.id}/cancel`),
    on(["waiting_delay"], "Wake", `delays/${run.id}/wake`),
    on(["failed", "dead_letter"], "Retry", own("retry")),
    on(["dead_letter"], "Dismiss", own("dismiss")),
    on(REPAIRABLE.slice(0, -1), "Replay", own("replay")),
    on(REPAIRABLE, "Roll back", own("rollback")),
    !run.settled_at && action("Cancel run", own("cancel")),
    run.status === "orphaned" && run.flags.length > 0 && action("Roll back", own("rollback")),
    (run.flags.length > 0 || run.status !== "completed") && action("Close run", own("close")),
  ];
}

function carrierFacts({ carrier, call, sender }) {
  return [
    ["Paid by", sender !== call.sender && el("code", sender)],
    ["Carried by", carrier && `${carrier.kind}${carrier.payments > 1 ? `, with ${carrier.payments - 1} more` : ""}`],
    ["Safe hash", carrier?.safe_tx_hash && el("code", carrier.safe_tx_hash)],
    ["Rejection", carrier?.rejection_hash && el("code", carrier.rejection_hash)],
  ];
}

function transaction(send) {
  return el(
    "div.transaction",
    el("div.row", badge(send.status), send.effect && send.effect !== "took_effect" && badge(send.effect), send.nonce != null && el("span.faint", `nonce ${send.nonce}`),
      send.block_number != null && el("span.faint", `block ${send.block_number}`),
      send.fee != null && el("span.faint", `fee ${units(send.fee)}`)),
    facts([...callFacts(send.call), ...carrierFacts(send), ["Hash", send.tx_hash && el("code", send.tx_hash)], ["Waits for", send.waiting_for]]),
    send.attempts.length > 1 && details(`${send.attempts.length} signed transactions`, send.attempts),
  );
}

function stepEntry(run, step, checkpoint) {
  const failures = step.attempts.map((attempt, index) =>
    attempt.error && note("bad", `Attempt ${index + 1}, `, time(attempt.finished_at), `: ${attempt.error.message}`));
  const mayReplay = checkpoint && run.id === run.lineage.at(-1) && REPAIRABLE.slice(0, -1).includes(run.status);
  const replay = mayReplay && action("Replay from here", `runs/${run.id}/replay`, { fields: { from_checkpoint_id: checkpoint.id } });
  replay?.classList?.add("link");
  return el(
    `li.${tone(step.status)}`,
    el("div.row", el("b", step.id), badge(step.status), el("span.faint", step.action),
      /\/undo(\/|$)/.test(step.id) && badge("compensation"), step.inherited && badge("from the record"),
      el("span.apart.faint", time(step.attempts.at(-1)?.finished_at))),
    failures,
    step.transactions.map(transaction),
    step.status === "waiting_approval" && el("p", link("approvals", "Open the approvals inbox")),
    step.output != null && details("Output", step.output),
    checkpoint && el("p.row", badge("checkpoint"), replay),
  );
}

const counted = (counts) => Object.entries(counts).map(([status, count]) => `${count} ${status.replaceAll("_", " ")}`).join(", ");

function rollbackCard(rollback) {
  return card("Rollback", facts([
    ["Status", badge(rollback.status)],
    ["Asked by", [rollback.actor, ", ", time(rollback.requested_at)]],
    ["Reason", rollback.reason],
    ["Compensations", rollback.next_items && counted(rollback.compensation_counts)],
    ["Undone", rollback.compensations.filter(({ outcome }) => outcome === "completed").map(({ key }) => key).join(", ") || null],
    ["Left out", rollback.left_out.join(", ") || null],
  ]));
}

export async function run(page) {
  const passed = Number(page.query.items_after) || 0;
  const [found, checkpoints, rollbacks] = await Promise.all(
    ["", "/checkpoints", "/rollback-log"].map((part) => get(`runs/${page.id}${part}`, { items: ITEMS, items_after: passed })));
  const after = new Map(checkpoints.items.map((checkpoint) => [checkpoint.step_id, checkpoint]));
  const given = found.trigger.args ?? found.trigger.input ?? found.trigger.failed ?? {};
  page.again = ["running", "queued", "waiting_tx", "rolling_back"].includes(found.status) ? 2000 : 0;
  return [
    el("div.row", el("h1", found.workflow), badge(found.status), el("div.row.apart", repairs(found))),
    found.error && note("bad", `${found.error.kind}: ${found.error.message}`),
    found.flags.map((why) => note("bad", `Flagged: ${why}`)),
    card(null, facts([
      ["Run", el("code", found.id)],
      ["Key", el("code", found.key)],
      ["Paid", `${found.paid}, ${found.final ? "and nothing more can be" : "so far"}`],
      ["Waits for", found.waiting_for],
      ["Started", time(found.created_at)],
      ["Settled", time(found.settled_at)],
      ["Closed", found.closed && [`by ${found.closed.by}, `, time(found.closed.at), `: ${found.closed.reason}`]],
      ...Object.entries(found.item_counts).map(([step, counts]) => [`Items of ${step}`, counted(counts)]),
      ["Matrix", found.matrix && text(found.matrix)],
      ["Lineage", found.lineage.length > 1 && found.lineage.map((id, index) =>
        [index > 0 && " → ", id === found.id ? "this run" : runLink(id)])],
    ]), found.output != null && details("Output", found.output)),
    card("Timeline", el(
      "ol.timeline",
      el("li.plain", el("div.row", el("b", "Trigger"), el("span.faint", found.trigger.name ?? found.trigger_kind)),
        facts([
          ...Object.entries(typeof given === "object" ? given : { input: given }).map(([name, value]) => [name, el("code", text(value))]),
          ["Hash", found.trigger.tx_hash && el("code", found.trigger.tx_hash)],
        ]),
        details("All of it", found.trigger)),
      found.steps.map((step) => stepEntry(found, step, after.get(step.id))),
    ), (passed > 0 || found.next_items) && el("p.row",
      passed > 0 && link(`runs/${found.id}?items_after=${Math.max(passed - ITEMS, 0)}`, "Earlier items"),
      found.next_items && link(`runs/${found.id}?items_after=${found.next_items}`, "Later items"))),
    rollbacks.items.map(rollbackCard),
  ];
}
