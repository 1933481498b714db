import { get } from "../api.js";
import { action } from "../change.js";
import { badge, el, facts, link, note, pager, runLink, text, time, units } from "../dom.js";

function signatureFacts({ signs, args, signer }) {
  const pairs = (values) => Object.entries(values ?? {}).map(([name, value]) => [el("code", name), el("code", text(value))]);
  return [
    ["Signature of", signs.domain ? signs.type : "a message"],
    ...pairs(args),
    ["Domain", signs.domain && el("code", text(signs.domain))],
    ["It lets", signs.permit && `${signs.permit.recipient} take ${signs.permit.amount} units of ${signs.permit.token}`],
    ["By", signer],
  ];
}

/** The decoded call, as pairs for `facts`. */
export function callFacts(call) {
  if (call.signs) return signatureFacts(call);
  return [
    ["Call", call.function ? `${call.contract}.${call.function.split("(")[0]}` : "a plain transaction"],
    ...Object.entries(call.args ?? {}).map(([name, value]) => [el("code", name), el("code", text(value))]),
    [call.function ? "Contract" : "To", el("code", call.to)],
    ["Value", BigInt(call.value) > 0 && `${units(call.value)} native coin`],
    ["Data", !call.function && call.data !== "0x" && el("code", call.data)],
    ["From", `${call.signer} on ${call.network}`],
  ];
}

function amount({ amount, decimals, token, contract }) {
  const name = token === "native" ? "native coin" : (contract ?? token);
  return el("span.amount", decimals == null ? `${units(amount, 0)} units of ${name}` : `${units(amount, decimals)} ${name}`);
}

function batch(approval) {
  const more = el("button.link", "More calls");
  const list = el("details", el("summary", `All ${approval.call_count} calls`), more);
  let passed = 0;
  async function fill() {
    more.disabled = true;
    const page = await get(`approvals/${approval.id}`, { items: 100, items_after: passed }).finally(() => (more.disabled = false));
    more.before(...page.call.items.map((call) => el("div.transaction", facts(callFacts(call)))));
    passed = page.next_items;
    if (!passed) more.remove();
  }
  list.addEventListener("toggle", fill, { once: true });
  more.addEventListener("click", fill);
  return list;
}

function request(approval) {
  const path = `approvals/${approval.id}`;
  const fate = approval.on_timeout === "proceed" ? ", and is then SENT" : ", and then fails";
  return el(
    "section.card.narrow",
    el("div.row", el("b", `${approval.workflow} / ${approval.step_id}`), badge(approval.status),
      el("span.apart", runLink(approval.run_id))),
    approval.rejections.map(({ by, reason, at }) => note("bad", `Rejected before by ${by}, `, time(at), `: ${reason ?? "no reason given"}`)),
    approval.totals.map(amount),
    approval.call.items ? batch(approval) : facts(callFacts(approval.call)),
    el("p.faint", `${approval.approvers.length} of ${approval.required} approved`,
      approval.approvers.length > 0 && ` (${approval.approvers.join(", ")})`,
      approval.expires_at && [". Expires ", time(approval.expires_at), fate], "."),
    el("div.row.decide", action("Reject", `${path}/reject`, { role: "approver" }),
      action("Approve", `${path}/approve`, { role: "approver", primary: true })),
  );
}

export async function approvals({ id, query }) {
  const page = await get("approvals", { ...query, limit: id ? 1000 : 50, items: 0 });
  const shown = page.items.filter((approval) => !id || approval.id === id);
  const empty = id ? ["This approval is no longer pending. ", link("approvals", "See the inbox.")] : "Nothing waits for approval.";
  return [
    el("h1.narrow", "Approvals"),
    shown.length ? shown.map(request) : el("section.card.narrow.faint", empty),
    !id && pager("approvals", query, page.next),
  ];
}
