// Keeps what a page shows current, and says so when it is not.
import { get, session } from "./api.js";
import { html, shared, useEffect, useState } from "./html.js";
import { Time } from "./parts/text.js";

const EVERY = 2000;
const OLD_AFTER = 8000; // without an answer, past the time at which one was due
const MOST_KEPT = 30;

const kept = new Map(); // the last replies, so that Back has a page to scroll at once

/** For each read on the screen that is out of date: when it was last current, and why it no longer is. */
const oldReads = shared(new Map());

function noteOld(reader, old) {
  const reads = new Map(oldReads.get());
  if (old) oldReads.set(reads.set(reader, old));
  else if (reads.delete(reader)) oldReads.set(reads);
}

export const refreshAll = () => dispatchEvent(new Event("refresh"));
export const forgetAll = () => kept.clear();

/** `{data, error, isOld}` of a GET, which is repeated while the page is in view. With no path, nothing is read. */
export function useLive(path, query = {}, every = EVERY) {
  const key = JSON.stringify([path, query, session.get().me?.name]);
  const [state, setState] = useState({});

  useEffect(() => {
    if (!path) return undefined;
    const reader = {};
    let last = kept.get(key);
    let turn = 0;
    let isRefresh = false;
    let next = null;
    let overdue = null;

    function show(error, isOld) {
      setState({ key, data: last?.data, error, isOld });
      noteOld(reader, isOld && { at: last.at, why: error?.message ?? "Waiting for rflow to answer." });
    }

    function stop() {
      turn++;
      [next, overdue].forEach(clearTimeout);
    }

    async function read() {
      stop();
      if (document.hidden) return;
      const own = turn;
      const began = Date.now();
      if (last) overdue = setTimeout(() => show(null, true), began - last.at > every + OLD_AFTER ? 300 : OLD_AFTER);
      const [data, error] = await get(path, query, isRefresh).then((data) => [data], (error) => [null, error]);
      if (own !== turn) return;
      clearTimeout(overdue);
      if (data) {
        last = { data, at: Date.now() };
        isRefresh = true;
        kept.delete(key);
        kept.set(key, last);
        if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
      }
      show(error, Boolean(error && last));
      // A reply that is costly to make is asked for less often. A refusal would only be repeated.
      if (!error || error.leavesDoubt) next = setTimeout(read, Math.max(error ? EVERY : every, Math.min(4 * (Date.now() - began), 15_000)));
    }

    read();
    addEventListener("refresh", read);
    document.addEventListener("visibilitychange", read);
    return () => {
      stop();
      noteOld(reader, null);
      removeEventListener("refresh", read);
      document.removeEventListener("visibilitychange", read);
    };
  }, [key]);

  return state.key === key ? state : { data: kept.get(key)?.data, earlier: state.data };
}

/** What a read has given, or else why there is nothing to show. */
export function whenRead({ data, error }, draw) {
  if (data) return draw(data);
  return error ? html`<p class="note bad" role="alert">${error.message}</p>` : html`<p class="faint loading">Loading…</p>`;
}

export function OldDataWarning() {
  const [oldest] = [...oldReads.use().values()].sort((one, other) => one.at - other.at);
  return html`<div role="status" class="old">
    ${oldest && html`<p class="note bad"><b>Not current.</b> This is as of <${Time} at=${oldest.at} />. ${oldest.why}</p>`}
  </div>`;
}
