// The window's zoom level, and the keys that change it.

import { Remembered } from "./remembered.svelte";
import { setWindowZoom } from "./shell";
import { toast } from "./toast.svelte";

const NORMAL = 100;

/** The zoom levels, in percent. */
export const ZOOM_LEVELS = [67, 80, 90, NORMAL, 110, 125, 150, 175, 200];

export const zoom = new Remembered<number>("zoom", NORMAL, ZOOM_LEVELS);

/** Zooms the window to the remembered level. */
export function applyZoom(): Promise<void> {
  return setWindowZoom(zoom.current / NORMAL);
}

export function setZoom(percent: number): void {
  zoom.current = percent;
  void applyZoom();
}

/** Zooms in, out or back to normal when Ctrl or Cmd is pressed with +, − or 0. */
export function onZoomKey(event: KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  const index = ZOOM_LEVELS.indexOf(zoom.current);
  const larger = ZOOM_LEVELS[index + 1] ?? zoom.current;
  const smaller = ZOOM_LEVELS[index - 1] ?? zoom.current;
  // On many keyboards, "=" is the "+" key without Shift.
  const percent = { "+": larger, "=": larger, "-": smaller, "0": NORMAL }[event.key];
  if (percent === undefined) return;
  event.preventDefault();
  setZoom(percent);
  toast.show(`Zoom ${percent}%`);
}
