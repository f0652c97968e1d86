import type { Overview } from "../bindings/Overview";
import { call } from "../lib/api";
import { LatestReply } from "../lib/latestReply.svelte";

/**
 * An overview reads the entire transcript, so each load is followed by a pause this many times as
 * long as the load took.
 */
const COOLDOWN_FACTOR = 10;

/** Loads a session's overview (tokens, edited files and turn costs), at a limited rate. */
export class OverviewLoader {
  readonly #latest = new LatestReply<Overview>();
  #cooldown: Promise<unknown> = new Promise(requestAnimationFrame);

  constructor(readonly id: string) {}

  get value(): Overview | null {
    return this.#latest.value;
  }

  refresh(): void {
    void this.#latest.load(async () => {
      await this.#cooldown;
      const start = performance.now();
      const outcome = await call({ type: "overview", id: this.id });
      this.#cooldown = new Promise((done) =>
        setTimeout(done, COOLDOWN_FACTOR * (performance.now() - start)),
      );
      return outcome;
    });
  }
}
