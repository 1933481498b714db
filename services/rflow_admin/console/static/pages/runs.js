import { get } from "../api.js";
import { badge, card, el, pager, runLink, table, time } from "../dom.js";

const STATUSES = `queued running waiting_tx waiting_event waiting_delay waiting_approval rolling_back completed failed
  dead_letter cancelled skipped superseded orphaned rolled_back rollback_failed`.split(/\s+/);

export async function runs({ query }) {
  const [page, status] = await Promise.all([get("runs", query), get("status")]);
  const search = (event) => {
    event.preventDefault();
    const chosen = [...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
    location.hash = `#/runs?${new URLSearchParams(chosen)}`;
  };
  const choice = (name, all, values) => el(
    "select", { name, ariaLabel: name, onchange: search }, el("option", { value: "" }, all),
    values.map((value) => el("option", { value, selected: value === query[name] }, value)),
  );
  const form = el(
    "form.row", { onsubmit: search },
    choice("workflow", "All workflows", status.workflows.map(({ name }) => name)),
    choice("status", "All statuses", STATUSES),
    el("input", {
      name: "tx", value: query.tx ?? "", placeholder: "Transaction hash", ariaLabel: "Transaction hash",
      pattern: "\\s*0x[0-9a-fA-F]{64}\\s*", title: "0x and 64 hex digits",
    }),
    el("button", "Search"),
  );
  return [
    el("h1", "Runs"),
    form,
    card(null, table({
      Run: ({ id }) => runLink(id),
      Workflow: ({ workflow }) => workflow,
      Status: (run) => badge(run.status),
      Started: ({ created_at }) => time(created_at),
      Error: ({ error }) => error?.message.slice(0, 160),
    }, page.items, "No run fits."), pager("runs", query, page.next)),
  ];
}
