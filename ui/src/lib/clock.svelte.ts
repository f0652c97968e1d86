// A reactive clock. Components that read the clock are redrawn as time passes.

import { createSubscriber } from "svelte/reactivity";

/** Returns a reactive `Date.now`, whose timer runs only while some component reads the time. */
function ticking(everyMs: number): () => number {
  const subscribe = createSubscriber((update) => {
    const timer = setInterval(update, everyMs);
    return () => clearInterval(timer);
  });
  return () => {
    subscribe();
    return Date.now();
  };
}

const coarse = ticking(15_000);
const fine = ticking(1_000);

export const clock = {
  /** The current time, updated every 15 seconds. That is enough for "5 minutes ago". */
  get now(): number {
    return coarse();
  },
  /** Returns the current time, updated every second during the first minute or so after `time`. */
  nowAfter(time: string): number {
    return coarse() - Date.parse(time) < 60_000 ? fine() : coarse();
  },
  /**
   * Returns the milliseconds left until `time`. Repainting costs CPU time, so the result is updated
   * every second only during the last minute or so.
   */
  until(time: string): number {
    const left = Date.parse(time) - coarse();
    return left > 0 && left < 75_000 ? Date.parse(time) - fine() : left;
  },
};
