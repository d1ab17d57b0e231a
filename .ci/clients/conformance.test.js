// The conformance scenarios that do not need the suite's own fixture server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";

import { headers, modern, older, run, serve } from "./harness.js";

const both = ["tools-list", "prompts-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
const scenarios = {
  [older]: ["server-initialize", "server-session-lifecycle", "ping", ...both],
  [modern]: ["server-stateless", "caching", "http-header-validation", ...both],
};
const baseline = join(import.meta.dirname, "baseline.yaml");

// withToken returns the URL of a proxy that adds the token, which the suite cannot
// send. All else passes as it is, Host and Origin included.
async function withToken(t, url) {
  const proxy = createServer((incoming, outgoing) => {
    const forwarded = request(url, { method: incoming.method, headers: { ...incoming.headers, ...headers } }, (reply) => {
      outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(outgoing);
    });
    outgoing.on("close", () => forwarded.destroy());
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

for (const [version, names] of Object.entries(scenarios)) {
  test(`conformance to ${version}`, async (t) => {
    const url = await withToken(t, await serve(t));
    for (const name of names) {
      await t.test(name, async (t) => {
        const { stdout } = await run(t, "conformance", ["server", "--url", url, "--scenario", name, "--spec-version", version, "--expected-failures", baseline]);
        // A scenario that the suite skips also ends with status 0.
        const [summary] = /^Passed: [1-9].* 0 warnings$/m.exec(stdout) ?? assert.fail(stdout);
        t.diagnostic(summary);
      });
    }
  });
}
