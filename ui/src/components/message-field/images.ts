/** What the shell found in the files that were dropped on the window. */
export interface Dropped {
  images: string[];
  /** Of those that are no image. */
  paths: string[];
}

export const DROPPED = "smoor-dropped";

/** WebKitGTK leaves a pasted image out of the event, and gives it only to a read of the clipboard. */
export async function pastedImages({ clipboardData }: ClipboardEvent): Promise<string[]> {
  const blobs: Blob[] = [...(clipboardData?.files ?? [])];
  if (blobs.length === 0 && !clipboardData?.getData("text/plain")) {
    for (const item of await navigator.clipboard.read()) {
      const type = item.types.find((type) => type.startsWith("image/"));
      if (type) blobs.push(await item.getType(type));
    }
  }
  return Promise.all(blobs.filter((blob) => blob.type.startsWith("image/")).map(asUrl));
}

function asUrl(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
