import type { Period } from "../lib/dateRange";

interface Query {
  text: string;
  agent: string | null;
  project: string | null;
  period: Period;
}

/** Kept while a hit is being read, so that going back finds the same list. */
export const query = $state<Query>({ text: "", agent: null, project: null, period: "All time" });
