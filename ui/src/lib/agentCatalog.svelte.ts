import { catalog } from "./api";
import type { Catalog } from "../bindings/Catalog";
import type { Model } from "../bindings/Model";
import { Latest } from "./latestReply.svelte";
import { commandIn, isAmong } from "../components/message-field/completion";

/** An agent's models and commands. They are fetched when they are wanted, since that can start the agent. */
export class Offer {
  readonly #latest = new Latest<Catalog>();
  /** The command that the user has been warned of. */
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
    return this.#latest.ask(() => catalog(this.agent, this.cwd));
  }

  model(name: string | null): Model | undefined {
    return this.models.find(({ id }) => id === name) ?? this.models.findLast((model) => model.resolves_to === name);
  }

  /** False the first time for a message that begins with a command which the agent does not have. */
  async lets(text: string): Promise<boolean> {
    const command = commandIn(text);
    if (command === null || command === this.unknownCommand) return true;
    const outcome = await catalog(this.agent, this.cwd);
    this.unknownCommand = "ok" in outcome && isAmong(command, outcome.ok.commands) ? null : command;
    return this.unknownCommand === null;
  }
}
