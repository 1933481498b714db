// The token lives only as long as the tab.
export const session = {
  me: null,
  get token() { return sessionStorage.getItem("token"); },
  set token(value) { value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token"); },
};

async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${session.token}` };
  const reply = await fetch(`v1/${path}`, { ...options, headers }).catch(() => null);
  const body = await reply?.json().catch(() => null);
  if (!body) throw new Error("Cannot reach rflow.");
  if (!reply.ok) throw Object.assign(new Error(`${body.code}: ${body.detail}`), { code: body.code });
  return body;
}

export function get(path, query = {}) {
  return request(`${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value || value === 0))}`);
}

export const post = (path, fields) => request(path, { method: "POST", body: JSON.stringify(fields) });
export const redraw = () => dispatchEvent(new Event("redraw"));
