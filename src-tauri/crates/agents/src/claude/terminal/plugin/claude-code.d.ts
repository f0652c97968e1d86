// The part of Claude Code's plugin interface that Smoor's plugin uses. A value that the plugin only
// passes on is `unknown` here, and is described in `codec/wire.rs`.
//
// Claude Code writes its full declarations into the folder of any plugin that it loads.

declare module "claude-code" {
  /** The calls that a plugin can make. Claude Code requires this value to be named `$`. */
  export interface EngineInterface {
    clock: {
      after(milliseconds: number, run: () => void): void;
      sleep(milliseconds: number): Promise<void>;
    };
    command: { run(command: { command: string; args: string }): Promise<unknown> };
    config: { list(): Promise<{ key: string; value: unknown }[]> };
    env: { get(name: string): Promise<string | undefined> };
    http: {
      fetch(
        url: string,
        init: {
          method: string;
          socketPath: string;
          headers: Record<string, string>;
          body: string;
          timeoutMs: number;
        },
      ): Promise<{ ok: boolean; status: number; text: string }>;
    };
    model: {
      fork(request: { prompt: string }, options: { signal: AbortSignal }): Promise<unknown>;
    };
    prompt: {
      fill(box: { text: string }): Promise<{ isFilled: boolean; text: string }>;
      read(): Promise<{ text: string }>;
      submit(prompt: { text: string; asUser: true }): Promise<unknown>;
    };
    session: {
      id(): Promise<string>;
      root(): Promise<string>;
      info(): Promise<{ state?: unknown }>;
    };
    settings: { read(setting: { key: string }): Promise<unknown> };
    state: { get(name: { plugin: "engine"; key: "mode" }): Promise<{ value?: string }> };
    tool: {
      list(): Promise<{ name: string }[]>;
      call(call: { tool: string; task_id?: string }): Promise<unknown>;
    };
    turn: { abort(turn: { turnId: string }): Promise<void> };
  }

  /** A handler of an event. Calling `next` lets Claude Code and the other plugins handle it. */
  export type Hook<Event = object, Result = unknown> = (
    $: EngineInterface,
    event: Event,
    next: (event: Event) => Promise<Result>,
  ) => Promise<Result>;

  /** A piece of a model's response. */
  export interface Chunk {
    kind: string;
    text?: string;
  }

  /** The handler of a model request, through which the response streams. */
  export type StepHook = (
    $: EngineInterface,
    event: Step,
    next: (event: Step) => AsyncGenerator<Chunk, unknown> & { result: Promise<unknown> },
  ) => AsyncGenerator<Chunk, unknown>;

  export interface Step {
    /** The id of the subagent that makes the request, if a subagent makes it. */
    agentId?: string;
  }

  /** Registers a hook, either for every event of a name or for those that fit a matcher. */
  export interface On {
    (name: "classic.PermissionRequest", hook: Hook<object, { decision?: unknown }>): void;
    (name: "command.run", hook: Hook<{ command: string; args: string }>): void;
    (name: "prompt.edit", matcher: object, hook: Hook<object, { text: string }>): void;
    (name: "tool.check", hook: Hook<object, { decision: string }>): void;
    (name: "turn.step", hook: StepHook): void;
    (name: string, hook: Hook): void;
    (name: string, matcher: object, hook: Hook): void;
  }
}
