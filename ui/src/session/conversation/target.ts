// Names the rows of a conversation, and the places in them to which the view can scroll.

import type { EntryPosition } from "../../bindings/EntryPosition";

/** A row to show, or one match of a find in that row. */
export interface Target {
  /** The calls that started the enclosing subagents, outermost first, and then the row itself. */
  route: EntryPosition[];
  /** The number of the match within the row, counted from 0. */
  occurrence: number | null;
}

/** The key of the session's own conversation, which is the parent of its rows. */
export const ROOT_KEY = "";

/** Returns the key of a row. An entry's id alone is unique only within one transcript. */
export function rowKey(parentKey: string, entryId: string): string {
  return `${parentKey}/${entryId}`;
}

export function routeKey(route: EntryPosition[]): string {
  return route.reduce((parentKey, { entry }) => rowKey(parentKey, entry), ROOT_KEY);
}
