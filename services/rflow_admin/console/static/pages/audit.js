import { get } from "../api.js";
import { card, el, link, pager, runLink, table, time } from "../dom.js";

const isRun = ({ action, target }) => /^(runs|waits|delays)\./.test(action) && /^[0-9a-f-]{36}$/.test(target);

export async function audit({ query }) {
  const page = await get("audit", query);
  const other = query.kind === "read" ? link("audit", "Show changes") : link("audit?kind=read", "Show reads");
  return [
    el("div.row", el("h1", "Audit log"), el("span.apart", other)),
    card(null, table({
      Time: ({ created_at }) => time(created_at),
      Actor: ({ actor }) => actor,
      Action: ({ action, summary }) => el("span", { title: summary ?? "" }, action),
      Target: (entry) => (isRun(entry) ? runLink(entry.target) : entry.target),
      Reason: ({ reason }) => reason,
    }, page.items), pager("audit", query, page.next)),
  ];
}
