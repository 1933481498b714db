// The page and its filters are in the URL's fragment. Back and reload return to where the reader was.
import { queryText } from "./api.js";
import { shared } from "./html.js";

function read() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const [name, id] = path.split("/");
  // An id goes into the API's paths, so it must be one segment.
  return { name, id: /^\w[\w.-]*$/.test(id ?? "") ? id : id && "-", query: Object.fromEntries(new URLSearchParams(search)) };
}

export const route = shared(read());
export const href = (path, query = {}) => `#/${path}${queryText(query)}`;

let wanted = null; // a height to scroll to, once the page has grown that tall

const placeKey = () => `place ${history.state?.entry}`;

function reach() {
  if (wanted === null) return;
  scrollTo(0, wanted);
  if (Math.abs(scrollY - wanted) < 2) wanted = null;
}

function arrive({ staysPut = false } = {}) {
  if (!history.state?.entry) history.replaceState({ entry: `${Date.now()}${Math.random()}` }, "");
  if (staysPut) sessionStorage.setItem(placeKey(), scrollY);
  wanted = staysPut ? null : Number(sessionStorage.getItem(placeKey()));
  route.set(read());
  requestAnimationFrame(reach);
}

/** Changes some of this page's filters, and leaves the reader where they are. */
export function setQuery(changes) {
  const { name, id, query } = route.get();
  history.pushState(null, "", href(id ? `${name}/${id}` : name, { ...query, ...changes }));
  arrive({ staysPut: true });
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => arrive());
// A scroll's event may come only after the click that leaves the page.
for (const kind of ["scroll", "click"]) addEventListener(kind, () => wanted === null && sessionStorage.setItem(placeKey(), scrollY), true);
for (const kind of ["wheel", "touchmove", "keydown", "pointerdown"]) addEventListener(kind, () => (wanted = null));
new ResizeObserver(reach).observe(document.body);
arrive();
