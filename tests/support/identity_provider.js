// An OpenID Connect provider on loopback. Its one argument is a JSON file, which it reads again
// at each sign-in, so that a test can change what it says about a person.
import { readFileSync } from "node:fs";
import Provider from "oidc-provider";

const read = () => JSON.parse(readFileSync(process.argv[2], "utf8"));
const { port, key, secret, callback, audience } = read();
const service = (id) => ({
  client_id: id,
  client_secret: secret,
  grant_types: ["client_credentials"],
  response_types: [],
});

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [key] },
  cookies: { keys: [secret] },
  clients: [
    { client_id: "amends", client_secret: secret, redirect_uris: [callback] },
    service("billing"),
    service("stranger"),
  ],
  pkce: { required: () => true },
  claims: {
    openid: ["sub"],
    profile: ["preferred_username", "roles", "groups", "realm_access"],
  },
  conformIdTokenClaims: false,
  findAccount: (_context, sub) => ({
    accountId: sub,
    claims: () => ({ sub, ...read().people[sub] }),
  }),
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: () => ({ scope: "", audience, accessTokenFormat: "jwt" }),
    },
  },
});

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  const accountId = context.query.subject;
  if (!accountId) {
    context.type = "html";
    context.body = '<form><input name="subject" aria-label="Subject"><button>Go on</button></form>';
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: "amends" });
  grant.addOIDCScope("openid profile");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});

provider.listen(port, "127.0.0.1", () => console.log("ready"));
