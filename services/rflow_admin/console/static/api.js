// Calls to admin. The sign-in is a cookie that no script can read.
import { shared } from "./html.js";

const PATIENCE = 20_000;

/** `me` is undefined until it is known, and null once nobody is signed in. `ended` then says why. */
export const session = shared({ me: undefined, ended: null });

const WORDS = {
  UNREACHABLE: "Cannot reach rflow.",
  INTERNAL: "Something went wrong inside rflow. The admin service's log says what.",
  PLAN_STALE: "Things have changed since this plan was made.",
};

export const sentence = (text) => text && (/^[a-z]+,? /.test(text) ? text[0].toUpperCase() : text[0]) + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

export class Failure extends Error {
  constructor(code, detail) {
    super(WORDS[code] ?? sentence(detail));
    this.code = code;
  }

  /** Whether a change that ended so may have been made all the same. */
  get leavesDoubt() {
    return ["UNREACHABLE", "UNAVAILABLE", "INTERNAL"].includes(this.code);
  }
}

/** A reviver for JSON.parse: a number that a double would round stays the text that it was written as. */
const exactly = (_, value, context) => (typeof value === "number" && context && String(value) !== context.source ? context.source : value);

async function exchange(url, { patience = PATIENCE, headers, ...options } = {}) {
  const signal = patience ? AbortSignal.timeout(patience) : null;
  const reply = await fetch(url, { ...options, signal, headers: { "Rflow-Console": "1", ...headers } }).catch(() => null);
  if (reply?.ok) return reply;
  // Without admin's mark, it is a proxy's page.
  const problem = reply?.headers.has("Rflow-Api") && (await reply.json().catch(() => null));
  if (!problem) throw new Failure("UNREACHABLE");
  if (problem.code === "UNAUTHORIZED" && url.startsWith("v1/")) {
    const isPlain = problem.detail.includes("Bearer");
    const ended = isPlain ? session.get().me && "Your sign-in has ended. Sign in again." : sentence(problem.detail);
    if (session.get().me !== null) session.set({ me: null, ended });
  }
  throw new Failure(problem.code, problem.detail);
}

export async function request(url, options) {
  const reply = await exchange(url, options);
  try {
    return JSON.parse(await reply.text(), exactly);
  } catch {
    throw new Failure("UNREACHABLE");
  }
}

export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** The reply of a GET. A refresh repeats a read that has been audited, and so is not audited each time. */
export const get = (path, query = {}, isRefresh = false) =>
  request(`v1/${path}${queryText(query)}`, { headers: isRefresh ? { "Rflow-Refresh": "1" } : {} });

export const post = (path, fields, patience = 60_000) => request(`v1/${path}`, { method: "POST", body: JSON.stringify(fields), patience });

export async function download(path, query, name) {
  const reply = await exchange(`v1/${path}${queryText(query)}`, { patience: 0 });
  const file = await reply.blob().catch(() => Promise.reject(new Failure("UNREACHABLE")));
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The report of a job that an executor does, once it has ended. */
export async function job(path, fields) {
  const { id } = await post(path, fields);
  for (let isRefresh = false; ; isRefresh = true) {
    const report = await get(`${path}/${id}`, {}, isRefresh);
    if (report.error) throw new Failure("WRONG_STATE", report.error);
    if (!["queued", "running"].includes(report.status)) return report;
    await pause(400);
  }
}

export const may = (role) => session.get().me.roles.includes(role);

/** A token that is limited to some workflows must name one in each list. */
export const workflowIn = (query) => query.workflow || session.get().me.workflows?.[0];
