import type { Outcome } from "../bindings/Outcome";

/** The answer to the latest of a run of questions. Only one is asked at a time, however fast they come. */
export class Latest<T> {
  value = $state.raw<T | null>(null);
  error = $state<string | null>(null);
  #next: (() => Promise<Outcome<T>>) | null = null;
  #isAsking = false;

  async ask(question: () => Promise<Outcome<T>>): Promise<void> {
    this.#next = question;
    if (this.#isAsking) return;
    this.#isAsking = true;
    while (this.#next) {
      const ask = this.#next;
      this.#next = null;
      const outcome = await ask();
      [this.value, this.error] = "ok" in outcome ? [outcome.ok, null] : [null, outcome.error.message];
    }
    this.#isAsking = false;
  }
}
