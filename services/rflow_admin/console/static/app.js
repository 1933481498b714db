// Signing in, and drawing the page that the URL's fragment names.
import { get, redraw, session } from "./api.js";
import { el, link, note } from "./dom.js";
import { approvals } from "./pages/approvals.js";
import { audit } from "./pages/audit.js";
import { overview } from "./pages/overview.js";
import { run } from "./pages/run.js";
import { runs } from "./pages/runs.js";
import { stuck } from "./pages/stuck.js";

const PAGES = {
  "": ["Overview", overview],
  runs: ["Runs", (page) => (page.id ? run(page) : runs(page))],
  approvals: ["Approvals", approvals],
  stuck: ["Stuck", stuck],
  audit: ["Audit", audit],
};
const [header, main] = ["header", "main"].map((tag) => document.querySelector(tag));
let drawing = 0;
let timer;

function signIn(problem) {
  const token = el("input", { type: "password", required: true, autocomplete: "current-password", pattern: "[ -~]+" });
  const onsubmit = (event) => { event.preventDefault(); session.token = token.value.trim(); redraw(); };
  const form = [el("h1", "rflow"), el("label", "Token", token), problem && note("bad", problem), el("button.primary", "Sign in")];
  session.token = session.me = null;
  header.replaceChildren();
  main.replaceChildren(el("form.card.narrow.sign-in", { onsubmit }, form));
}

function drawHeader(current) {
  const tabs = Object.entries(PAGES).map(([name, [title]]) =>
    Object.assign(link(name, title), { ariaCurrent: name === current ? "page" : null }));
  const leave = el("button.link", { onclick: () => { session.token = null; redraw(); } }, "Sign out");
  const who = el("span.who.faint", { title: session.me.roles.join(", ") }, `${session.me.name} · `, leave);
  header.replaceChildren(el("strong", "rflow"), el("nav", tabs), who);
}

async function draw() {
  const turn = ++drawing;
  clearTimeout(timer);
  if (!session.token) return signIn();
  const [path, search] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const [title, render] = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES[""];
  // A page sets `again` to be drawn anew after that many milliseconds.
  const page = { id: id && encodeURIComponent(id), query: Object.fromEntries(new URLSearchParams(search)), again: 0 };
  let content;
  try {
    session.me ??= await get("me");
    drawHeader(name);
    content = await render(page);
  } catch (error) {
    if (error.code === "UNAUTHORIZED") return signIn("That token is not known.");
    content = [note("bad", error.message)];
    page.again = !error.code || error.code === "UNAVAILABLE" ? 5000 : 0;
  }
  if (turn !== drawing) return;
  document.title = `${title} · rflow`;
  main.replaceChildren(...content.flat().filter(Boolean));
  if (page.again) timer = setTimeout(function poll() {
    const isBusy = document.hidden || document.querySelector("dialog, details[open]") || !getSelection().isCollapsed;
    isBusy ? (timer = setTimeout(poll, page.again)) : draw();
  }, page.again);
}

addEventListener("hashchange", draw);
addEventListener("redraw", draw);
draw();
