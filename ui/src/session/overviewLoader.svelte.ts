import { overview } from "../lib/api";
import type { Overview } from "../bindings/Overview";
import { Latest } from "../lib/latestReply.svelte";

/** An overview takes a read of the whole transcript, so each is followed by a rest this many times as long. */
const REST = 10;

export class Overviews {
  readonly #latest = new Latest<Overview>();
  #rested: Promise<unknown> = new Promise(requestAnimationFrame);

  constructor(readonly id: string) {}

  get value(): Overview | null {
    return this.#latest.value;
  }

  refresh(): void {
    void this.#latest.ask(async () => {
      await this.#rested;
      const began = performance.now();
      const outcome = await overview(this.id);
      this.#rested = new Promise((done) => setTimeout(done, REST * (performance.now() - began)));
      return outcome;
    });
  }
}
