// The top of the board, which `src-tauri/src/glimpse.rs` puts into the page.

import type { Session } from "./bindings/Session";
import type { Status } from "./bindings/Status";
import { tame } from "./tame";

export interface Glimpse {
  status: Status;
  sessions: Session[];
  /** The number of older closed sessions. */
  left_out: number;
}

export function glimpse(): Glimpse | null {
  return tame(JSON.parse(document.getElementById("glimpse")?.textContent ?? "null") as Glimpse | null);
}
