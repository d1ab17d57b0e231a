import assert from "node:assert/strict";
import { test } from "node:test";

import { headers, run, serve } from "./harness.js";

for (const era of ["legacy", "modern"]) {
  test(`the Inspector finds no error or warning in any schema (${era})`, async (t) => {
    const { stdout, stderr } = await run(t, "mcp-inspector", [
      "--cli", await serve(t), "--header", Object.entries(headers)[0].join(": "),
      "--protocol-era", era, "--method", "tools/list", "--strict",
    ]);
    // Warnings go to stderr and leave the exit status at 0.
    assert.equal(stderr, "");
    assert.ok(JSON.parse(stdout).tools.some((tool) => tool.name === "apply_plan"), "the write tools were not checked");
  });
}
