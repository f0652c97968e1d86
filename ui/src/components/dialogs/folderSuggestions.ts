// Chooses the folders that a folder field suggests for what the user has typed.

import { containsWords, folderName } from "../../lib/format";

export interface FolderSuggestion {
  name: string;
  /** The text that the suggestion puts in the field. */
  path: string;
}

/** Matches the beginning of a full path on Unix or Windows. */
const PATH_START = /^([~/\\]|[a-z]:)/i;

/**
 * Returns the `completions` of a path, or the `known` folders whose names match any other text. The
 * completions may be for earlier text, so those that no longer fit are left out.
 */
export function suggestFolders(
  typed: string,
  completions: string[],
  known: FolderSuggestion[],
): FolderSuggestion[] {
  const text = typed.trimStart();
  if (!PATH_START.test(text)) return known.filter(({ name }) => containsWords(name, text));
  const continuesText = (path: string): boolean =>
    path.length > text.length && path.toLowerCase().startsWith(text.toLowerCase());
  const paths = completions.filter(continuesText);
  const isComplete = paths.length === 1 && paths[0]?.slice(0, -1) === text;
  return isComplete ? [] : paths.map((path) => ({ name: folderName(path), path }));
}
