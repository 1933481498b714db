// Signing in and out.
import { get, queryText, request, session } from "./api.js";
import { html, useEffect, useState } from "./html.js";
import { forgetAll } from "./live.js";
import { Note } from "./parts/layout.js";
import { route } from "./route.js";

const TROUBLES = {
  state: "That sign-in was not begun in this browser, or took too long. Try again.",
  denied: "Your identity provider did not let you in.",
  unreachable: "rflow cannot reach your identity provider. Try again, or sign in with a token.",
  invalid: "The identity provider's answer could not be trusted, so you are not signed in. The admin service's log says why.",
  no_email: "Your identity provider gave no email address for you.",
  no_role: "You have no role here. Ask whoever runs rflow to add you or your group.",
  unavailable: "rflow could not sign you in just now. The admin service's log says why.",
};
const given = new URLSearchParams(location.search).get("trouble");
let trouble = Object.hasOwn(TROUBLES, given) ? TROUBLES[given] : null;
if (given) history.replaceState(history.state, "", location.pathname + location.hash);

export async function learnWhoIAm(isRefresh = false) {
  const me = await get("me", {}, isRefresh);
  if (JSON.stringify(me) !== JSON.stringify(session.get().me)) session.set({ me });
}

export async function signOut() {
  await request("auth/sign-out", { method: "POST" });
  forgetAll();
  session.set({ me: null });
}

export function SignIn({ ended }) {
  route.use(); // the link to the provider carries the page
  const [hasProvider, setHasProvider] = useState(false);
  const [problem, setProblem] = useState(trouble ?? ended);
  useEffect(() => {
    trouble = null;
    request("auth/options").then((options) => setHasProvider(options.single_sign_on), () => {});
    const lookAgain = () => learnWhoIAm().catch(() => {}); // another tab may have signed in
    addEventListener("focus", lookAgain);
    return () => removeEventListener("focus", lookAgain);
  }, []);

  async function withToken(event) {
    event.preventDefault();
    const token = event.target.elements.token.value.trim();
    try {
      if (!/^[ -~]+$/.test(token)) return setProblem("That token is not known.");
      await request("auth/token", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
      await learnWhoIAm().catch(() => setProblem("This browser did not keep the sign-in. Allow cookies for this site, and use the address in console_url."));
    } catch (error) {
      setProblem(error.code === "UNAUTHORIZED" ? "That token is not known." : error.message);
    }
  }

  return html`<main class="sign-in"><form class="card" onSubmit=${withToken}>
    <h1>rflow</h1>
    <div role="alert">${problem && html`<${Note} kind="bad">${problem}<//>`}</div>
    ${hasProvider && html`<p><a class="button primary wide" href=${`auth/start${queryText({ page: location.hash.slice(2) })}`}>Continue with single sign-on</a></p>`}
    <div class="field"><label for="token">Token</label><input id="token" type="password" required autocomplete="current-password" /></div>
    <button class=${hasProvider ? "wide" : "primary wide"}>Sign in</button>
  </form></main>`;
}
