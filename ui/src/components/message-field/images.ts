// Receives images that are pasted into a message or dropped on the window.

/** The files that were dropped on the window, as the app's Rust side has read them. */
export interface DroppedFiles {
  /** The images, as `data:` URLs. */
  images: string[];
  /** The paths of the files that are not images. */
  paths: string[];
}

/** The DOM event that `src-tauri/src/window/file_drop.rs` dispatches on the window. */
export const FILES_DROPPED_EVENT = "smoor-dropped";

/**
 * Returns the pasted images as `data:` URLs. WebKitGTK leaves a pasted image out of the event, so
 * the clipboard is read when the event is empty.
 */
export async function pastedImages({ clipboardData }: ClipboardEvent): Promise<string[]> {
  const blobs: Blob[] = [...(clipboardData?.files ?? [])];
  if (blobs.length === 0 && !clipboardData?.getData("text/plain")) {
    for (const item of await navigator.clipboard.read()) {
      const type = item.types.find((type) => type.startsWith("image/"));
      if (type) blobs.push(await item.getType(type));
    }
  }
  return Promise.all(blobs.filter((blob) => blob.type.startsWith("image/")).map(toDataUrl));
}

function toDataUrl(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
