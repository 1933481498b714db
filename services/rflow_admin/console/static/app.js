// The shell around every page: the search box, the emergency stop, and who is signed in.
import { session } from "./api.js";
import { Overlay } from "./change.js";
import { deployment } from "./deployment.js";
import { html, render, useEffect, useLayoutEffect, useRef, useState } from "./html.js";
import { OldDataWarning, useLive } from "./live.js";
import { Approval } from "./pages/approval.js";
import { Approvals } from "./pages/approvals.js";
import { Audit } from "./pages/audit.js";
import { Ledger } from "./pages/ledger.js";
import { Overview } from "./pages/overview.js";
import { Problems } from "./pages/problems.js";
import { Run } from "./pages/run.js";
import { Runs } from "./pages/runs.js";
import { Search } from "./pages/search.js";
import { Wallets } from "./pages/wallets.js";
import { Workflow, Workflows } from "./pages/workflows.js";
import { Note, Title } from "./parts/layout.js";
import { usesUtc } from "./parts/text.js";
import { href, route } from "./route.js";
import { SignIn, learnWhoIAm, signOut } from "./sign_in.js";
import { StopButton } from "./stop.js";

// `isShared` marks what a token that is limited to some workflows cannot reach.
const PAGES = {
  "": { title: "Overview", List: Overview, isShared: true },
  runs: { title: "Runs", List: Runs, One: Run },
  approvals: { title: "Approvals", List: Approvals, One: Approval },
  problems: { title: "Problems", List: Problems, isShared: true },
  ledger: { title: "Ledger", List: Ledger },
  wallets: { title: "Wallets", List: Wallets, isShared: true },
  workflows: { title: "Workflows", List: Workflows, One: Workflow },
  audit: { title: "Audit", List: Audit },
  search: { title: "Search", List: Search, isUnlisted: true },
};
const NOT_FOUND = { title: "No such page", List: () => html`<${Title} text="No such page" />` };

function SearchBox({ place }) {
  const own = useRef();
  useLayoutEffect(() => {
    own.current.value = (place.name === "search" && place.query.q) || "";
  }, [place]);
  useEffect(() => {
    function onKey(event) {
      if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
      event.preventDefault();
      own.current.select();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  function onSubmit(event) {
    event.preventDefault();
    location.hash = href("search", { q: own.current.value.trim() });
  }
  return html`<form role="search" onSubmit=${onSubmit}>
    <input ref=${own} type="search" aria-label="Search" placeholder="Address, hash, key or id" autocapitalize="off" spellcheck=${false} />
  </form>`;
}

function Account({ me }) {
  const isUtc = usesUtc.use();
  const [problem, setProblem] = useState(null);
  function switchZone() {
    localStorage.setItem("utc", isUtc ? "no" : "yes");
    usesUtc.set(!isUtc);
  }
  return html`<footer class="row small">
    <span><b>${me.name}</b> <span class="faint">${me.roles.join(", ")}</span></span>
    <button class="link" onClick=${switchZone}>${isUtc ? "Show local times" : "Show times in UTC"}</button>
    <button class="link" onClick=${() => signOut().catch((error) => setProblem(error.message))}>Sign out</button>
    ${problem && html`<span role="alert">You are still signed in. ${problem}</span>`}
  </footer>`;
}

function Shell({ me }) {
  const place = route.use();
  const status = useLive(!me.workflows && "status");
  const directory = useLive(!me.workflows && "directory", {}, 15_000).data;
  useLayoutEffect(() => deployment.set({ status, directory }), [status.data, status.error, status.isOld, directory]);

  const name = place.name === "stuck" ? "problems" : place.name || (me.workflows ? "runs" : "");
  const page = Object.hasOwn(PAGES, name) ? PAGES[name] : NOT_FOUND;
  const Page = (place.id && page.One) || page.List;
  const toHeading = () => document.querySelector("main h1")?.focus({ preventScroll: true });
  useLayoutEffect(() => {
    document.title = `${page.title} · rflow`;
    if (name !== "search") toHeading();
  }, [name, place.id]);

  const waiting = status.data && !status.isOld && status.data.pending_approvals;
  const marks = { approvals: waiting > 0 && waiting, problems: status.data?.healthy === false && "!" };
  const listed = Object.entries(PAGES).filter(([, each]) => !each.isUnlisted && !(each.isShared && me.workflows));
  return html`
    <header>
      <button class="skip" onClick=${toHeading}>Skip to the page</button>
      <a class="brand" href="#/">rflow</a><${SearchBox} place=${place} />${!me.workflows && html`<${StopButton} />`}
    </header>
    <nav aria-label="Pages">${listed.map(([path, { title }]) => html`<a key=${path} href=${href(path)} aria-current=${path === name ? "page" : null}>
      ${title}${marks[path] && html`<span class="mark" aria-hidden="true">${marks[path]}</span>`}</a>`)}</nav>
    <main><${OldDataWarning} /><${Page} key=${`${name}/${place.id}`} id=${place.id} query=${place.query} /></main>
    <${Account} me=${me} /><${Overlay} />`;
}

function Console() {
  const { me, ended } = session.use();
  const [problem, setProblem] = useState(null);
  useEffect(() => {
    if (me === null) return undefined;
    const ask = () => learnWhoIAm(Boolean(me)).catch((error) => error.code !== "UNAUTHORIZED" && setProblem(error.message));
    if (!me) ask();
    const timer = setInterval(() => document.hidden || ask(), 5000); // roles change with the project file
    return () => clearInterval(timer);
  }, [me]);
  if (me === undefined) return problem && html`<main class="sign-in"><h1>rflow</h1><${Note} kind="bad">${problem} Trying again…<//></main>`;
  return me ? html`<${Shell} key=${me.name} me=${me} />` : html`<${SignIn} ended=${ended} />`;
}

render(html`<${Console} />`, document.getElementById("console"));
