// A real OpenID Connect provider, on npm's oidc-provider. Arguments: its node_modules, the client's secret, its callbacks.
import { generateKeyPairSync, sign } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const [modules, secret, ...callbacks] = process.argv.slice(2);
const { default: Provider } = await import(`${modules}/oidc-provider/lib/index.js`);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const server = createServer();
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const issuer = `http://127.0.0.1:${server.address().port}`;
let control = { accounts: {}, wrong: null }; // `wrong` has claims to put into each ID token, which is then signed again

const provider = new Provider(issuer, {
  clients: [{ client_id: "rflow", client_secret: secret, redirect_uris: callbacks }],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["only for tests"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } }, // its own pages load a font from the internet
  claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId, ...control.accounts[accountId] }) }),
  renderError: (context, out) => (context.body = JSON.stringify(out)),
});

provider.use(async (context, next) => {
  await next();
  if (!control.wrong || !context.body?.id_token) return;
  const [head, body] = context.body.id_token.split(".");
  const claims = { ...JSON.parse(Buffer.from(body, "base64url")), ...control.wrong };
  const signed = `${head}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  const key = control.wrong.forged ? generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey : privateKey;
  context.body.id_token = `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
});

async function interact(request, reply) {
  if (request.method === "GET") {
    reply.setHeader("Content-Type", "text/html");
    return reply.end('<link rel="icon" href="data:,"><form method="post"><label>Account <input name="account"></label></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!control.accounts[accountId]) return provider.interactionFinished(request, reply, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: "rflow" });
  grant.addOIDCScope((await provider.interactionDetails(request, reply)).params.scope);
  return provider.interactionFinished(request, reply, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", async (request, reply) => {
  // Without its own session, it asks who is there each time.
  request.headers.cookie = request.headers.cookie?.replace(/_session[^;]*;?/g, "") ?? "";
  if (request.url.startsWith("/interaction/")) return interact(request, reply);
  if (request.url !== "/control") return serve(request, reply);
  control = { ...control, ...JSON.parse(await text(request)) };
  return reply.end();
});
process.stdin.on("end", () => process.exit()).resume();
console.log(`issuer ${issuer}`);
