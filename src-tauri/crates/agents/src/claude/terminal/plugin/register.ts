// Smoor's plugin for Claude Code's terminal UI. It reports Claude Code's events to Smoor's engine
// and carries out the engine's commands. It changes no event and decides nothing: the rules are in
// the codec, whose `wire.rs` describes every line.

import type { EngineInterface, On } from "claude-code";

type Command =
  | { type: "status"; purpose: string }
  | { type: "submit"; text: string }
  | { type: "run_slash"; name: string; arguments: string }
  | { type: "fill"; text: string }
  | { type: "abort"; turn: string }
  | { type: "answer"; request: number; decision: unknown }
  | { type: "ping"; number: number; text: string }
  | { type: "cancel_ping"; number: number }
  | { type: "stop_task"; task: string }
  | { type: "list_crons" };

interface PermissionResult {
  decision?: unknown;
}

/** Claude Code limits the body of a request to 4 MiB, and a character can take several bytes. */
const MAX_BATCH_CHARACTERS = 1_000_000;
/** The length to which each text in a forwarded event is cut, such as a tool's output. */
const MAX_EVENT_TEXT_CHARACTERS = 100_000;
/** The longest time that Claude Code allows. The engine answers a poll well before it. */
const REQUEST_TIMEOUT_MS = 600_000;
const RETRY_DELAY_MS = 500;
const NO_CONTENT = 204;

/** Identifies this load of the plugin, because each load numbers its lines from zero. */
const sender = crypto.randomUUID();
/** The path of the engine's socket, once the plugin has connected. */
let socketPath: string | undefined;
const unsentLines: string[] = [];
/** Ends the sender's wait for a line. */
let wakeSender: (() => void) | undefined;
/** The number of the next command, or `null` before this load has received any. */
let nextCommand: number | null = null;

let requestCount = 0;
/** The functions that end the open permission requests, by request number. */
const openRequests = new Map<number, (result: PermissionResult) => void>();
const runningPings = new Map<number, AbortController>();

export function register(on: On): void {
  on("session.start", ($, event, next) => {
    $.clock.after(0, () => void connect($));
    return next(event);
  });

  // Claude Code reads the names of a plugin's events from its source, so a loop cannot list them.
  on("session.state", (_, event, next) => next(report("state", event)));
  on("session.append", (_, event, next) => next(report("row", event)));
  on("session.measure", (_, event, next) => next(report("measured", event)));
  on("turn.start", (_, event, next) => next(report("turn_started", event)));
  on("turn.complete", (_, event, next) => next(report("turn_ended", event)));
  on("prompt.change", (_, event, next) => next(report("input_changed", event)));
  on("classic.SessionStart", (_, event, next) => next(report("session_opened", event)));
  on("classic.Stop", (_, event, next) => next(report("stopped", event)));
  on("classic.Interrupt", (_, event, next) => next(report("interrupted", event)));
  on("classic.PreCompact", (_, event, next) => next(report("compacting", event)));
  on("classic.PostModelSwitch", (_, event, next) => next(report("model_switched", event)));
  on("classic.Notification", (_, event, next) => next(report("notified", event)));
  on("classic.PostToolUse", { tool_name: "TaskCreate" }, (_, event, next) =>
    next(report("step_added", event)),
  );
  on("state.set", { plugin: "engine", key: "mode" }, (_, event, next) =>
    next(report("mode_changed", event)),
  );
  on("ui.key", { action: "chat:stash" }, (_, event, next) => next(report("stash_key", event)));
  on("ui.key", { key: "escape" }, (_, event, next) => next(report("escape_key", event)));

  on("session.load", async (_, event, next) => {
    const result = await next(event);
    send("history_replaced", {});
    return result;
  });
  on("classic.StopFailure", async ($, event, next) => {
    const settings = await $.config.list();
    const waits = settings.find((setting) => setting.key === "autoContinueAtUsageLimit")?.value;
    send("failed", { ...event, waits_for_limit: waits === true });
    return next(event);
  });
  on("command.run", async ($, event, next) => {
    const efforts_before = await $.settings.read({ key: "modelSettings" });
    const result = await next(event);
    const efforts_after = await $.settings.read({ key: "modelSettings" });
    send("command_ran", { ...event, efforts_before, efforts_after });
    return result;
  });

  // A hook delays the edits that it matches, so these two leave ordinary typing alone. They match
  // a draft that may have a placeholder such as "[Image #1]", and the key that enters shell mode.
  on("prompt.edit", { text: /#\d/ }, async (_, event, next) => {
    const box = await next(event);
    send("input_edited", { text: box.text });
    return box;
  });
  on("prompt.edit", { text: "", inputText: /^!/ }, (_, event, next) =>
    next(report("shell_mode", event)),
  );

  on("turn.step", async function* (_, event, next) {
    if (event.agentId !== undefined) {
      return yield* next(event);
    }
    send("requesting", event);
    const response = next(event);
    for await (const chunk of response) {
      if (chunk.kind === "text") {
        send("text", chunk);
      } else if (chunk.kind === "stop") {
        send("responded", chunk);
      }
      yield chunk;
    }
    return response.result;
  });

  on("tool.check", async (_, event, next) => {
    const verdict = await next(event);
    if (verdict.decision === "ask") {
      send("call_needs_approval", { ...event, ...verdict });
    }
    return verdict;
  });
  on("classic.PermissionRequest", async ($, event, next) => {
    const usersOwn = await next(event);
    return usersOwn.decision ? usersOwn : { ...usersOwn, ...(await askEngine($, event)) };
  });
}

/** Introduces the session to the engine, and then takes commands for as long as it runs. */
async function connect($: EngineInterface): Promise<void> {
  const path = await $.env.get("SMOOR_PLUGIN_SOCKET");
  if (path === undefined) {
    return;
  }
  const id = await $.session.id();
  const mode = (await $.state.get({ plugin: "engine", key: "mode" })).value;
  unsentLines.unshift(JSON.stringify({ type: "hello", data: { id, mode } }));
  socketPath = path;
  void sendLines($);
  for (;;) {
    await poll($);
  }
}

/**
 * Waits for the engine to end a permission request. Claude Code shows its own dialog meanwhile, and
 * takes whichever answer comes first.
 */
async function askEngine($: EngineInterface, event: object): Promise<PermissionResult> {
  const request = ++requestCount;
  if (socketPath === undefined || !send("permission_requested", { ...event, request })) {
    return {};
  }
  const answer = new Promise<PermissionResult>((resolve) => openRequests.set(request, resolve));
  // Claude Code abandons a hook after ten seconds, unless the hook has a call of its own in flight.
  while (openRequests.has(request)) {
    await Promise.race([answer, poll($)]);
  }
  return answer;
}

/** Carries out a command, and returns its result. */
async function carryOut($: EngineInterface, command: Command): Promise<unknown> {
  switch (command.type) {
    case "status":
      return {
        folder: await $.session.root(),
        draft: (await $.prompt.read()).text,
        state: (await $.session.info()).state,
      };
    case "submit":
      return $.prompt.submit({ text: command.text, asUser: true });
    case "run_slash":
      return $.command.run({ command: command.name, args: command.arguments });
    case "fill":
      return $.prompt.fill({ text: command.text + (await $.prompt.read()).text });
    case "abort":
      return $.turn.abort({ turnId: command.turn });
    case "answer":
      openRequests.get(command.request)?.(command.decision ? { decision: command.decision } : {});
      return openRequests.delete(command.request);
    case "ping": {
      const ping = new AbortController();
      runningPings.set(command.number, ping);
      return $.model
        .fork({ prompt: command.text }, { signal: ping.signal })
        .finally(() => runningPings.delete(command.number));
    }
    case "cancel_ping":
      return runningPings.get(command.number)?.abort();
    case "stop_task":
      return $.tool.call({ tool: "TaskStop", task_id: command.task });
    case "list_crons": {
      const canSchedule = (await $.tool.list()).some((tool) => tool.name.startsWith("Cron"));
      return canSchedule ? $.tool.call({ tool: "CronList" }) : { result: { jobs: [] } };
    }
  }
}

/** Waits for the next command and starts it. Polls that overlap get the same command. */
async function poll($: EngineInterface): Promise<void> {
  const reply = await post($, "receive", { next: nextCommand });
  if (reply === null) {
    return;
  }
  const { number, line } = JSON.parse(reply) as { number: number; line: string };
  if (nextCommand !== null && number < nextCommand) {
    return;
  }
  nextCommand = number + 1;
  const command = JSON.parse(line) as Command;
  // A command that ran inside a permission hook would count as part of that hook's turn.
  $.clock.after(0, () => void reportOutcome($, command));
}

async function reportOutcome($: EngineInterface, command: Command): Promise<void> {
  // The engine does not need its own text back, which can be long.
  const summary = { ...command, text: "", arguments: "", decision: null };
  try {
    const result = await carryOut($, command);
    if (!send("done", { command: summary, result })) {
      send("done", { command: summary });
    }
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    send("done", { command: summary, error: message });
  }
}

/** Sends an event to the engine, and returns the event unchanged. */
function report<Event extends object>(type: string, event: Event): Event {
  send(type, event, clipText);
  return event;
}

/** Queues a line for the engine. Returns false if the line is too long to be sent. */
function send(
  type: string,
  data: object,
  replacer?: (key: string, value: unknown) => unknown,
): boolean {
  const line = JSON.stringify({ type, data }, replacer);
  if (line.length > MAX_BATCH_CHARACTERS) {
    return false;
  }
  unsentLines.push(line);
  wakeSender?.();
  return true;
}

function clipText(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.slice(0, MAX_EVENT_TEXT_CHARACTERS) : value;
}

/** Sends the queued lines in order, one batch at a time, for as long as the session runs. */
async function sendLines($: EngineInterface): Promise<never> {
  for (let first = 0; ;) {
    if (unsentLines.length === 0) {
      await new Promise<void>((resolve) => (wakeSender = resolve));
    }
    let characters = 0;
    const lines = unsentLines.filter((line) => {
      characters += line.length;
      return characters <= MAX_BATCH_CHARACTERS;
    });
    await post($, "send", { sender, first, lines });
    first += unsentLines.splice(0, lines.length).length;
  }
}

/** Repeats a request until the engine has accepted it, and returns the reply if there is one. */
async function post($: EngineInterface, path: string, request: object): Promise<string | null> {
  const body = JSON.stringify(request);
  for (;;) {
    const reply = await $.http
      .fetch(`http://smoor/${path}`, {
        method: "POST",
        socketPath: socketPath ?? "",
        headers: { "content-type": "application/json" },
        body,
        timeoutMs: REQUEST_TIMEOUT_MS,
      })
      .catch(() => null);
    if (reply?.ok) {
      return reply.status === NO_CONTENT ? null : reply.text;
    }
    await $.clock.sleep(RETRY_DELAY_MS);
  }
}
