// Drives every tool of `unpark mcp` with the official client, which checks each result against the tool's schema.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";

import { Client, type RequestOptions } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

type Fields = Record<string, unknown>;

const unpark: string = process.argv[2] ?? assert.fail("usage: node drive.js PATH-OF-UNPARK");
const home: string = mkdtempSync("/tmp/unpark");
const env: Record<string, string> = { HOME: home, PATH: "/usr/bin:/bin", SHELL: "bash", TERM: "xterm-256color" };
const client = new Client({ name: "drive", version: "1" });
const called = new Set<string>();

/** Calls a tool, and checks that its structured result has these fields. */
async function gives(name: string, input: Fields, expected: Fields, options?: RequestOptions): Promise<Fields> {
  const result = await client.callTool({ name, arguments: input }, options);
  assert.ok(!result.isError, JSON.stringify(result));
  const fields = result.structuredContent as Fields;
  assert.deepEqual(fields, { ...fields, ...expected });
  called.add(name);
  return fields;
}

function recordCodexUsage(used_percent: number): void {
  const day = `${home}/.codex/sessions/2025/03/03`;
  const payload = { type: "token_count", rate_limits: { primary: { used_percent, window_minutes: 300 } } };
  const record = JSON.stringify({ timestamp: new Date(), type: "event_msg", payload });
  mkdirSync(day, { recursive: true });
  writeFileSync(`${day}/rollout-2025-03-03T09-00-00-01950000-0000-7000-8000-000000000000.jsonl`, `${record}\n`);
}

async function drive(): Promise<void> {
  await client.connect(new StdioClientTransport({ command: unpark, args: ["mcp"], env, cwd: home }));
  const { tools } = await client.listTools();
  const session = "sh";

  await gives("open_session", { name: session }, { name: session, agent: null });
  await gives("prompt_in_session", { session, text: "echo $((6 * 7)); (exit 3)" }, { text: "42\n", exit_code: 3 });
  const { sessions } = await gives("list_sessions", {}, {});
  assert.deepEqual((sessions as Fields[]).map(({ name }) => name), [session]);
  await gives("usage", {}, { accounts: [] });
  recordCodexUsage(40);
  const [account] = (await gives("usage", {}, {})).accounts as Fields[];
  assert.deepEqual(account?.windows, [{ kind: "five_hour", used_percent: 40, resets_at: null, full_at: null, kept_percent: 0 }]);

  await gives("run_in_session", { session, text: "read word; echo got $word" }, { sent: true });
  await gives("run_in_session", { session, text: "it" }, { sent: true });
  await gives("wait_for_status", { session, states: ["idle"] }, { text: "it\ngot it\n", exit_code: 0 });
  assert.match(String((await gives("read_terminal", { session }, { state: "idle" })).text), /got it/);

  // The first report of progress cancels the call.
  const cancel = new AbortController();
  const options: RequestOptions = { signal: cancel.signal, onprogress: () => cancel.abort("seen enough") };
  await assert.rejects(gives("prompt_in_session", { session, text: "sleep 60" }, {}, options), /seen enough/);
  await gives("run_in_session", { session, interrupt: true }, {});
  await gives("wait_for_status", { session }, { exit_code: 130 });

  await gives("close_session", { session }, { closed: session });
  assert.equal((await client.callTool({ name: "read_terminal", arguments: { session } })).isError, true);

  // It never says that it is ready, so its task waits.
  writeFileSync(`${home}/claude`, "#!/bin/sh\nexec sleep 60\n", { mode: 0o755 });
  spawnSync(unpark, ["run", "--detach", "--name", "a", "--allow-prompts", "--", `${home}/claude`], { env, cwd: home });
  await gives("queue_task", { session: "a", text: "work" }, { id: 1, state: "waiting" });
  await gives("remove_task", { id: 1 }, { state: "removed" });
  const [task] = (await gives("list_tasks", { session: "a" }, { truncated: false })).tasks as Fields[];
  assert.deepEqual([task?.text, task?.state], ["work", "removed"]);

  assert.deepEqual(called, new Set(tools.map(({ name }) => name)));
  console.log(`all ${called.size} tools work`);
}

try {
  await drive();
} finally {
  await client.close();
  spawnSync(unpark, ["stop", "--all"], { env });
  rmSync(home, { recursive: true, maxRetries: 5 });
}
