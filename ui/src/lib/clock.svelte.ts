import { createSubscriber } from "svelte/reactivity";

/** It ticks only while something on the page reads it. */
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

const [coarse, fine] = [ticking(15_000), ticking(1_000)];

export const clock = {
  /** For words such as "5 min. ago". */
  get now(): number {
    return coarse();
  },
  /** The milliseconds until then. Painting costs, so only the last minute is counted in seconds. */
  until(time: string): number {
    const left = Date.parse(time) - coarse();
    return left > 0 && left < 75_000 ? Date.parse(time) - fine() : left;
  },
};
