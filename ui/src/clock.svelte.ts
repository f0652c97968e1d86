let now = $state(Date.now());
setInterval(() => (now = Date.now()), 15_000);

/** The time, coarsely, for words such as "5 min. ago". */
export const clock = {
  get now(): number {
    return now;
  },
};
