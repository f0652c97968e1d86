// The state of the two panels beside a conversation: the session list and the details.

import { rememberedFlag, type Remembered } from "../lib/remembered.svelte";

/**
 * A panel that is docked while there is room for it, and is a drawer over the conversation
 * otherwise. Whether a docked panel is open is remembered. A drawer always starts closed.
 */
export class SidePanel {
  readonly #isDockOpen: Remembered<boolean>;
  readonly #hasRoom: () => boolean;
  #isDrawerOpen = $state(false);

  constructor(isDockOpen: Remembered<boolean>, hasRoom: () => boolean) {
    this.#isDockOpen = isDockOpen;
    this.#hasRoom = hasRoom;
  }

  get isDrawer(): boolean {
    return !this.#hasRoom();
  }

  get isOpen(): boolean {
    return this.isDrawer ? this.#isDrawerOpen : this.#isDockOpen.current;
  }

  toggle(): void {
    if (this.isDrawer) this.#isDrawerOpen = !this.#isDrawerOpen;
    else this.#isDockOpen.current = !this.#isDockOpen.current;
  }

  /** Closes the panel if it is an open drawer, and returns whether it was. */
  closeDrawer(): boolean {
    const wasOpen = this.isDrawer && this.#isDrawerOpen;
    this.#isDrawerOpen = false;
    return wasOpen;
  }
}

export const isListDockOpen = rememberedFlag("session-list-open", true);
export const isDetailsDockOpen = rememberedFlag("session-details-open", true);
