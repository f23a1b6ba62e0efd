// An example of Throng's four domains. `npm run compile` generates throng.d.ts from the server's OpenAPI document.
import createClient from "openapi-fetch";
import type { components, paths } from "./throng.js";

const { THRONG_URL: baseUrl = "http://127.0.0.1:7070", THRONG_ADMIN_KEY: adminKey } = process.env;
if (!adminKey) throw new Error("set THRONG_ADMIN_KEY to the server's admin key");

const createAuthorizedClient = (key: string) => createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

/** Returns a request's response body, or throws its error. */
async function unwrapResponse<T>(request: Promise<{ data?: T; error?: components["schemas"]["Problem"] }>): Promise<T> {
  const { data, error } = await request;
  if (error) throw new Error(`${error.code}: ${error.detail}`);
  return data as T; // undefined after a 204
}

// The admin key stays on your backend. An app gets a token that acts as one user.
const backend = createAuthorizedClient(adminKey);
const { token } = await unwrapResponse(
  backend.POST("/v1/tokens", { body: { user: "example-ada", scopes: ["social", "claim:example-coffee"] } }),
);
const app = createAuthorizedClient(token);

// Feed. The post's id makes a retry idempotent.
await unwrapResponse(
  app.PUT("/v1/users/{user}/following/{target}", { params: { path: { user: "example-ada", target: "example-grace" } } }),
);
await unwrapResponse(backend.POST("/v1/posts", { body: { id: "example-hello", author: "example-grace", text: "Hello" } }));
let cursor: string | undefined;
do {
  const page = await unwrapResponse(
    app.GET("/v1/users/{user}/timeline", { params: { path: { user: "example-ada" }, query: { cursor } } }),
  );
  for (const post of page.items) console.log(`${post.author} wrote: ${post.text}`);
  cursor = page.next ?? undefined;
} while (cursor);

// Places.
await unwrapResponse(
  backend.PUT("/v1/places/{id}", {
    params: { path: { id: "example-cafe" } },
    body: { name: "Corner Cafe", lat: 52.521, lon: 13.405, categories: ["example"], hours: "24/7" },
  }),
);
const nearby = await unwrapResponse(
  app.GET("/v1/nearby", { params: { query: { lat: 52.52, lon: 13.405, radius: 500, category: "example", open_now: true } } }),
);
for (const place of nearby.items) console.log(`${place.name} is open, ${place.distance?.toFixed()} m away`);

// Drops. An error response has a stable code.
const drop = "example-coffee";
await unwrapResponse(backend.PUT("/v1/drops/{drop}", { params: { path: { drop } }, body: { quantity: 1 } }));
for (const [client, user] of [[app, "example-ada"], [backend, "example-grace"]] as const) {
  const { data: claim, error } = await client.PUT("/v1/drops/{drop}/claims/{user}", { params: { path: { drop, user } } });
  if (claim) console.log(`${user} holds coupon ${claim.position}`);
  else if (error.code === "sold_out") console.log(`${user}: sold out`);
  else throw new Error(error.detail);
}

// Rankings. The Idempotency-Key makes a retried batch count once.
const path = { id: "example-menu" };
await unwrapResponse(backend.PUT("/v1/rankings/{id}", { params: { path }, body: { weights: { view: 1, order: 5 } } }));
await unwrapResponse(
  backend.POST("/v1/rankings/{id}/events", {
    params: { path, header: { "Idempotency-Key": "order-1042" } },
    body: { events: [{ item: "latte", kind: "order" }, { item: "mocha", kind: "view" }] },
  }),
);
const top = await unwrapResponse(app.GET("/v1/rankings/{id}/top", { params: { path, query: { period: "all" } } }));
for (const entry of top.items) console.log(`#${entry.rank} ${entry.item}, score ${entry.score}`);
