// The official TypeScript clients confirm writes, which no conformance scenario covers.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HTTP1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { demo, headers, modern, older, serve } from "./harness.js";

const sdk1 = { Client: Client1, Stdio: Stdio1, HTTP: HTTP1, elicit: ElicitRequestSchema };
const sdk2 = { Client: v2.Client, Stdio: Stdio2, HTTP: v2.StreamableHTTPClientTransport, elicit: "elicitation/create" };
const clients = [
  { name: "1.x", sdk: sdk1, protocol: older },
  { name: "2.x", sdk: sdk2, protocol: older },
  { name: "2.x", sdk: sdk2, protocol: modern, versionNegotiation: { mode: "auto" } },
];
const transports = {
  stdio: (_, sdk) => new sdk.Stdio(demo),
  HTTP: async (t, sdk) => new sdk.HTTP(await serve(t), { requestInit: { headers } }),
};

const firewall = { namespace: "prod", name: "shop-waf" };
const attacker = { client: "203.0.113.66", ttl: "1h" };
const hashIn = (form) => /SHA-256: ([0-9a-f]{64})$/.exec(form.message)[1];
const typing = (content) => ({ action: "accept", content: { object_name: firewall.name, ...content } });

async function call(client, name, args) {
  const { isError, content } = await client.callTool({ name, arguments: args });
  return isError ? { error: content[0].text } : JSON.parse(content[0].text);
}

// change makes a plan and applies it, with person at the form. It returns what they were
// shown and what apply_plan said.
async function change(client, sdk, tool, args, person) {
  const forms = [];
  client.setRequestHandler(sdk.elicit, ({ params }) => {
    forms.push(params);
    return person(params);
  });
  const plan = await call(client, tool, args);
  assert.ifError(plan.error);
  const result = await call(client, "apply_plan", { plan_id: plan.plan_id });
  assert.equal(forms.length, 1, JSON.stringify(result));
  return { form: forms[0], result };
}

// setMode is a change of the firewall's mode. It also returns the mode that the tenant then has.
async function setMode(client, sdk, mode, person) {
  const changed = await change(client, sdk, "plan_set_waf_mode", { ...firewall, mode }, person);
  const { spec } = await call(client, "get_object", { kind: "app_firewall", ...firewall, view: "spec" });
  return { ...changed, stored: ["blocking", "monitoring"].find((member) => member in spec) };
}

for (const { name, sdk, protocol, versionNegotiation } of clients) {
  for (const [over, open] of Object.entries(transports)) {
    test(`client ${name} confirms writes in ${protocol} over ${over}`, { timeout: 120_000 }, async (t) => {
      const client = new sdk.Client({ name: "outside", version: "1" }, { capabilities: { elicitation: { form: {} } }, versionNegotiation });
      const transport = await open(t, sdk);
      let negotiated;
      const setVersion = transport.setProtocolVersion?.bind(transport);
      transport.setProtocolVersion = (version) => ((negotiated = version), setVersion?.(version));
      t.after(() => client.close());
      await client.connect(transport);
      assert.equal(negotiated, protocol);

      const standard = await change(client, sdk, "plan_block_client", attacker, () => typing({ object_name: "4 objects" }));
      assert.deepEqual(standard.form.requestedSchema.required, ["object_name"]);
      assert.deepEqual([standard.result.status, standard.result.plan_sha256], ["applied", hashIn(standard.form)]);

      for (const answer of [{ action: "decline" }, typing({ hash_prefix: "guessing" })]) {
        const refused = await setMode(client, sdk, "monitoring", () => answer);
        assert.match(refused.result.error, /^confirmation_required: /);
        assert.equal(refused.stored, "blocking");
      }

      const high = await setMode(client, sdk, "monitoring", (form) => typing({ hash_prefix: hashIn(form).slice(0, 8) }));
      assert.match(high.form.message, /^!!! HIGH RISK !!!/);
      assert.deepEqual([high.result.status, high.result.body_sha256, high.stored], ["applied", hashIn(high.form), "monitoring"]);
    });
  }
}
