// What every page may need of the whole deployment. The shell keeps it current.
import { session } from "./api.js";
import { shared } from "./html.js";

/** `status` is a read of /v1/status, and `directory` the reply of /v1/directory. A limited token gets neither. */
export const deployment = shared({ status: {}, directory: null });

export const workflowNames = (status) => session.get().me.workflows ?? status.data?.workflows.map(({ name }) => name) ?? [];

export const countOf = (workflows, pattern) =>
  workflows.flatMap(({ activity }) => Object.entries(activity)).reduce((total, [status, runs]) => total + (pattern.test(status) ? runs : 0), 0);

export const UNDER_WAY = /^(queued|running|rolling_back|waiting_)/;
