// Starts the server and the outside tools. Each process ends with its test.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const older = "2025-11-25";
export const modern = "2026-07-28";
export const headers = { "X-F5XC-API-Token": "simulated-secops-token" };
export const demo = { command: process.env.SERVER_BINARY, args: ["demo", "--serve"], stderr: "ignore" };

// serve returns the URL of a fresh server.
export function serve(t) {
  const server = spawn(demo.command, demo.args, {
    env: { F5XC_MCP_TRANSPORT: "streamable-http", F5XC_MCP_BIND_PORT: "0" },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const closed = once(server, "close");
  t.after(() => {
    server.kill();
    return closed;
  });
  return new Promise((resolve, reject) => {
    const log = [];
    createInterface(server.stderr).on("line", (line) => {
      log.push(line);
      const url = /msg="serving MCP" url=(\S+)/.exec(line)?.[1];
      if (url) resolve(new URL(url));
    });
    closed.then(() => reject(new Error(`the server ended:\n${log.join("\n")}`)), reject);
  });
}

// run returns the output of an installed tool that must succeed. The tool gets a
// home of its own, so that it neither reads nor leaves any settings.
export async function run(t, tool, args) {
  await using home = await mkdtempDisposable(join(tmpdir(), "f5xc-clients-"));
  const options = { cwd: home.path, env: { PATH: process.env.PATH, HOME: home.path, NO_COLOR: "1" }, signal: t.signal, timeout: 120_000 };
  try {
    return await promisify(execFile)(join(import.meta.dirname, "node_modules/.bin", tool), args, options);
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}
