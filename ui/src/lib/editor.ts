// Opens a session's folder, or one of its files, in the user's editor.

import { errorMessage } from "./api";
import { launchEditor } from "./shell";
import { store } from "./store.svelte";

/**
 * Opens `path` at `line`, or the folder of session `id` if there is no `path`. A relative path
 * starts at the session's folder. An error is shown in a banner.
 */
export async function openInEditor(id: string, path?: string, line?: number): Promise<void> {
  store.commandError = errorMessage(await launchEditor({ id, path, line }));
}
