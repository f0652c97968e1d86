// `src-tauri/src/prerender.rs` runs this outside the web view. So what the board imports can use no
// browser global, such as `window` or `Intl`, except in an effect or a handler.

import { render } from "svelte/server";
import Board from "./board/Board.svelte";
import type { Glimpse } from "./glimpse";
import Header from "./parts/Header.svelte";
import Notices from "./parts/Notices.svelte";
import { store } from "./store.svelte";
import { tame } from "./tame";

/** What `App.svelte` first shows for this glimpse. */
export function board(json: string): string {
  const glimpse = tame(JSON.parse(json) as Glimpse);
  store.show(glimpse);
  return render(Header).body + render(Notices).body + render(Board, { props: { status: glimpse.status } }).body;
}
