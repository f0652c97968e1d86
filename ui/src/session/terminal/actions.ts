// The actions that take a session into a terminal or out of one.

import type { Interface } from "../../bindings/Interface";
import type { Session } from "../../bindings/Session";
import { installation } from "../../lib/installation.svelte";
import { go, sessionPage } from "../../lib/route.svelte";
import { attachCommand } from "../../lib/shell";
import { store } from "../../lib/store.svelte";
import { toast } from "../../lib/toast.svelte";
import { chooseTab } from "../tabs";

/** Returns whether sessions can run in a terminal here. The demo's scripted agents have no UI. */
export function canHostTerminals(): boolean {
  return store.status?.hosts_terminals === true && !installation.info?.is_demo;
}

/** Returns whether Smoor has a terminal to show for a session. */
export function hasTerminal(session: Session): boolean {
  return session.interface === "terminal" && !session.external;
}

/** Opens a session's page on its Terminal tab. */
export function openTerminal(id: string): void {
  chooseTab(id, "terminal");
  go(sessionPage(id));
}

/** Switches a session to a chat or a terminal, and shows the matching tab on its page. */
export async function switchInterface({ id }: Session, target: Interface): Promise<void> {
  chooseTab(id, target);
  await store.runAction({ type: "set_interface", id, interface: target });
}

/** Cancels a switch that waits for the end of the turn. */
export async function cancelSwitch({ id, interface: current }: Session): Promise<void> {
  await store.runAction({ type: "set_interface", id, interface: current });
}

/** Sets whether an external session moves into Smoor when its process exits. */
export async function setAdoption({ id }: Session, onExit: boolean): Promise<void> {
  await store.runAction({ type: "adopt", id, on_exit: onExit });
}

export async function copyAttachCommand(id: string): Promise<void> {
  const command = attachCommand(id).then((outcome) => {
    if ("ok" in outcome) return outcome.ok;
    store.commandError = outcome.error.message;
    throw new Error(outcome.error.message);
  });
  // WebKit lets a page copy only during the click itself, so the text has to follow later.
  await navigator.clipboard.write([new ClipboardItem({ "text/plain": command })]);
  toast.show("Copied. Run the command in any terminal to work in this session there.");
}
