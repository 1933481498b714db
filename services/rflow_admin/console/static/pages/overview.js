import { get } from "../api.js";
import { action } from "../change.js";
import { badge, card, el, link, note, table, time, tone, units } from "../dom.js";

// Unlike status, reading this is audited, so it is not fetched on every redraw.
const KEEP_ACTIVITY = 60_000;
let kept = {};

async function activity(hours) {
  if (kept.hours !== hours || Date.now() - kept.at > KEEP_ACTIVITY) {
    kept = { hours, at: Date.now(), buckets: (await get("activity", { hours })).buckets };
  }
  return kept.buckets;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function chart(buckets, hours) {
  const peak = Math.max(...buckets.map(({ runs }) => sum(Object.values(runs))));
  const bar = ({ start, runs }) => {
    const parts = Object.entries(runs).sort();
    const title = [new Date(start).toLocaleTimeString(), ...parts.map(([status, count]) => `${count} ${status}`)].join("\n");
    return el("div", { title }, parts.map(([status, count]) => {
      const part = el(`span.${tone(status)}`);
      part.style.height = `${(100 * count) / peak}%`;
      return part;
    }));
  };
  const statuses = [...new Set(buckets.flatMap(({ runs }) => Object.keys(runs)))].sort();
  return card(
    null,
    el("div.row", el("b", "Runs that ended"), statuses.map(badge),
      el("span.apart", hours === "1" ? link("?hours=24", "Show 24 hours") : link("", "Show one hour"))),
    el("div.chart", buckets.map(bar)),
    el("div.row.faint", `${hours}h ago`, el("span.apart", `peak ${peak} in ${hours} min · now`)),
  );
}

function figures(workflows) {
  const count = (pattern) => sum(workflows.flatMap(({ activity }) =>
    Object.entries(activity).filter(([status]) => pattern.test(status)).map(([, runs]) => runs)));
  const figure = (label, path, pattern) =>
    el("a.card", { href: `#/${path}` }, el("b", count(pattern).toLocaleString("en-US")), label);
  return el(
    "div.figures",
    figure("Completed", "runs?status=completed", /^completed/),
    figure("Under way", "runs", /^(queued|running|rolling_back|waiting_(tx|event|delay))/),
    figure("To approve", "approvals", /^waiting_approval/),
    figure("Need repair", "stuck", /^(dead_letter|rollback_failed)/),
  );
}

export async function overview(page) {
  const hours = page.query.hours === "24" ? "24" : "1";
  const [status, buckets] = await Promise.all([get("status"), activity(hours)]);
  const others = status.reasons.filter((reason) => !status.incidents.some(({ message }) => message === reason));
  page.again = 5000;
  return [
    el("div.row", el("h1", status.project), badge(status.healthy ? "healthy" : "unhealthy"),
      el("span.faint", `revision ${status.revision}`)),
    others.map((reason) => note("bad", reason)),
    status.incidents.length > 0 && card("Incidents", table({
      Severity: (incident) => badge(incident.severity),
      Problem: (incident) => incident.message,
      Since: (incident) => time(incident.opened_at),
    }, status.incidents)),
    figures(status.workflows),
    chart(buckets, hours),
    card("Workflows", table({
      Workflow: ({ name }) => link(`runs?workflow=${name}`, name),
      State: ({ paused_by }) => badge(paused_by ? `paused by ${paused_by}` : "OK"),
      Liveness: ({ liveness, max_silence }) => liveness && [badge(liveness), ` ${max_silence}`],
      "Last run": ({ last_run }) => last_run && link(`runs/${last_run.id}`, time(last_run.created_at)),
      "": ({ name, paused_by }) => el("div.row", paused_by && paused_by !== "circuit_breaker"
        ? action("Resume", `workflows/${name}/resume`) : action("Pause", `workflows/${name}/pause`)),
    }, status.workflows)),
    el(
      "div.columns",
      card("Networks", table({
        Network: ({ name }) => name,
        State: ({ halted, error }) => badge(halted ? "halted" : error ? "error" : "OK"),
        Head: ({ head }) => head,
        Lag: ({ lag, backfill }) => [lag, backfill && ` (${backfill.percent}%, about ${backfill.seconds_left}s left)`],
      }, status.networks)),
      card("Services", table({
        Service: ({ name }) => name,
        State: ({ replicas, reasons }) => badge(!replicas ? "down" : reasons.length ? "degraded" : "OK"),
        Replicas: ({ replicas }) => replicas,
      }, status.services)),
    ),
    card("Signers", table({
      Signer: ({ name, network }) => `${name} on ${network}`,
      Address: ({ address }) => el("code", address),
      State: ({ frozen, low_balance }) => badge(frozen ? "frozen" : low_balance ? "low" : "OK"),
      Balance: ({ balance }) => balance != null && el("span", { title: `${balance} wei` }, units(BigInt(balance) / 10n ** 12n, 6)),
      "In flight": ({ in_flight }) => in_flight,
      "": ({ name, frozen }) => el("div.row", frozen
        ? action("Unfreeze", `signers/${name}/unfreeze`) : action("Freeze", `signers/${name}/freeze`)),
    }, status.signers)),
  ];
}
