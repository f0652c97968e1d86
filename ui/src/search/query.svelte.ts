import type { Period } from "../lib/dateRange";

interface Query {
  text: string;
  agent: string | null;
  project: string | null;
  period: Period;
}

/**
 * The current search. It is kept while a result is open, so that going back shows the same list.
 */
export const query = $state<Query>({ text: "", agent: null, project: null, period: "All time" });

/**
 * Whether the user has pressed Enter in the search box. The Search screen then opens the best
 * result, as soon as it has the results for the text that the box holds.
 */
export const bestResult = $state({ isWanted: false });
