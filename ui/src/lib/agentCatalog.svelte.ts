import type { Catalog } from "../bindings/Catalog";
import type { Model } from "../bindings/Model";
import type { Outcome } from "../bindings/Outcome";
import { call } from "./api";
import { commandIn, isKnownCommand } from "./completion";
import { LatestReply } from "./latestReply.svelte";

/**
 * An agent's models and slash commands. They are loaded on demand, because loading them can start
 * the agent.
 */
export class AgentCatalog {
  readonly #latest = new LatestReply<Catalog>();
  /** The unknown command that the user has already been warned about. */
  unknownCommand = $state<string | null>(null);

  constructor(
    readonly agent: string,
    readonly cwd: string | null,
  ) {}

  get models(): Model[] {
    return this.#latest.value?.models ?? [];
  }

  get commands(): Catalog["commands"] {
    return this.#latest.value?.commands ?? [];
  }

  get error(): string | null {
    return this.#latest.error;
  }

  load(): Promise<void> {
    return this.#latest.load(() => this.#request());
  }

  /** Finds a model by its id, or by the full name that its id resolves to. */
  model(name: string | null): Model | undefined {
    return (
      this.models.find(({ id }) => id === name) ??
      this.models.findLast((model) => model.resolves_to === name)
    );
  }

  /**
   * Returns whether `text` may be sent. A message that begins with a command that the agent does
   * not list is held back once, so that the user can be warned.
   */
  async checkCommand(text: string): Promise<boolean> {
    const command = commandIn(text);
    if (command === null || command === this.unknownCommand) return true;
    const outcome = await this.#request();
    this.unknownCommand =
      "ok" in outcome && isKnownCommand(command, outcome.ok.commands) ? null : command;
    return this.unknownCommand === null;
  }

  #request(): Promise<Outcome<Catalog>> {
    return call({ type: "catalog", agent: this.agent, cwd: this.cwd });
  }
}
