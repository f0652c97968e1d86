import type { Outcome } from "../bindings/Outcome";

/**
 * Holds the reply to the most recent of a series of requests. Only one request is in flight at a
 * time. Of the requests that are made meanwhile, only the last is sent.
 */
export class LatestReply<T> {
  value = $state.raw<T | null>(null);
  error = $state<string | null>(null);
  #nextRequest: (() => Promise<Outcome<T>>) | null = null;
  #isLoading = false;

  async load(request: () => Promise<Outcome<T>>): Promise<void> {
    this.#nextRequest = request;
    if (this.#isLoading) return;
    this.#isLoading = true;
    while (this.#nextRequest) {
      const send = this.#nextRequest;
      this.#nextRequest = null;
      const outcome = await send();
      this.value = "ok" in outcome ? outcome.ok : null;
      this.error = "error" in outcome ? outcome.error.message : null;
    }
    this.#isLoading = false;
  }
}
