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
