// The actions on one session, as the items of its page's menu and of its right-click menu.

import Archive from "@lucide/svelte/icons/archive";
import Check from "@lucide/svelte/icons/check";
import Code from "@lucide/svelte/icons/code";
import Columns2 from "@lucide/svelte/icons/columns-2";
import Copy from "@lucide/svelte/icons/copy";
import Download from "@lucide/svelte/icons/download";
import ExternalLink from "@lucide/svelte/icons/external-link";
import Flame from "@lucide/svelte/icons/flame";
import FolderX from "@lucide/svelte/icons/folder-x";
import LogIn from "@lucide/svelte/icons/log-in";
import MessageSquare from "@lucide/svelte/icons/message-square";
import Pause from "@lucide/svelte/icons/pause";
import Pencil from "@lucide/svelte/icons/pencil";
import Pin from "@lucide/svelte/icons/pin";
import PinOff from "@lucide/svelte/icons/pin-off";
import Play from "@lucide/svelte/icons/play";
import RotateCcw from "@lucide/svelte/icons/rotate-ccw";
import Square from "@lucide/svelte/icons/square";
import SquareTerminal from "@lucide/svelte/icons/square-terminal";
import Sun from "@lucide/svelte/icons/sun";
import Trash2 from "@lucide/svelte/icons/trash-2";
import Wallet from "@lucide/svelte/icons/wallet";
import X from "@lucide/svelte/icons/x";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import type { Item } from "../components/Menu.svelte";
import {
  cancelSwitch,
  canHostTerminals,
  copyAttachCommand,
  setAdoption,
  switchInterface,
} from "../session/terminal/actions";
import { call } from "./api";
import { dialogs, performMove, type DialogKind } from "./dialogs.svelte";
import { openInEditor } from "./editor";
import { installation } from "./installation.svelte";
import { moveTo } from "./moves";
import { besidePage, go, route, sessionPage } from "./route.svelte";
import { attachInTerminal, exportConversation } from "./shell";
import { store } from "./store.svelte";
import { toast } from "./toast.svelte";

/** A menu item, or false if the action does not apply to the session. */
type Offer = Item | false;

const MOVE_ICONS = { Restore: RotateCcw, Wake: Sun, Park: Pause, Close: Archive };

/** Returns every action that applies to a session in its current state. */
export function sessionMenuItems(session: Session): Item[] {
  return [navigation, lifecycle, terminal, elsewhere, preferences, removal].flatMap((group) =>
    group(session)
      .filter((offer) => offer !== false)
      .map((item, index) => ({ ...item, startsGroup: index === 0 })),
  );
}

function navigation({ id }: Session): Offer[] {
  const isShown = route.sessionIds.includes(id);
  return [
    !isShown && { label: "Open", icon: MessageSquare, onselect: () => go(sessionPage(id)) },
    !isShown &&
      route.sessionId !== null && {
        label: "Open side by side",
        icon: Columns2,
        shortcut: "Ctrl+click",
        onselect: () => go(besidePage(id)),
      },
  ];
}

function lifecycle(session: Session): Offer[] {
  const { id, state } = session;
  return [
    session.can_continue && {
      label: "Continue",
      icon: Play,
      onselect: () => store.runAction({ type: "continue", id }),
    },
    session.in_turn &&
      !session.external && {
        label: "Stop turn",
        icon: Square,
        onselect: () => store.runAction({ type: "interrupt", id }),
      },
    (session.attention === "finished" || session.error !== null || session.refusal !== null) && {
      label: "Mark as seen",
      icon: Check,
      onselect: () => store.runAction({ type: "acknowledge", id }),
    },
    moveItem(session, "idle"),
    state === "idle" && moveItem(session, "parked"),
  ];
}

function terminal(session: Session): Offer[] {
  if (!canHostTerminals()) return [];
  if (session.external) return [adoptionItem(session)];
  return [
    switchItem(session),
    { label: "Copy attach command", icon: Copy, onselect: () => copyAttachCommand(session.id) },
  ];
}

function adoptionItem(session: Session): Item {
  const isPending = session.adopts_on_exit;
  return {
    label: isPending ? "Cancel the move into Smoor" : "Move into Smoor when it exits",
    icon: isPending ? X : LogIn,
    onselect: () => setAdoption(session, !isPending),
  };
}

function switchItem(session: Session): Item {
  if (session.next_interface !== null) {
    const label = `Cancel the switch to ${session.next_interface}`;
    return { label, icon: X, onselect: () => cancelSwitch(session) };
  }
  const target = session.interface === "chat" ? "terminal" : "chat";
  return {
    label: `Switch to ${target}`,
    icon: target === "chat" ? MessageSquare : SquareTerminal,
    onselect: () => switchInterface(session, target),
  };
}

function elsewhere(session: Session): Offer[] {
  const { id, external } = session;
  return [
    session.cwd !== null &&
      !session.folder_missing && {
        label: "Open in editor",
        icon: Code,
        onselect: () => openInEditor(id),
      },
    external && { label: "Go to session", icon: SquareTerminal, onselect: () => goToExternal(id) },
    !external &&
      !session.is_new &&
      session.state !== "live" &&
      dialogItem(session, "terminal", "Resume outside Smoor…", ExternalLink),
    { label: "Copy session ID", icon: Copy, onselect: () => copyId(id) },
    !session.is_new && { label: "Export…", icon: Download, onselect: () => exportToFile(session) },
  ];
}

function preferences(session: Session): Offer[] {
  const { id, kept, hosted } = session;
  const isWarm = session.warm.mode !== "off";
  return [
    dialogItem(session, "rename", "Rename…", Pencil),
    (hosted || kept) && {
      label: kept ? "Unpin" : "Pin",
      icon: kept ? PinOff : Pin,
      onselect: () => store.runAction({ type: "keep", id, kept: !kept }),
    },
    hosted && {
      label: isWarm ? "Stop keeping warm" : "Keep warm",
      icon: Flame,
      onselect: () => store.runAction({ type: "warm", id, mode: isWarm ? "off" : "auto" }),
    },
    dialogItem(session, "budget", "Budget…", Wallet),
  ];
}

function removal(session: Session): Offer[] {
  const isClosed = session.state === "closed";
  const worktrees = installation.info?.worktrees;
  const hasWorktree =
    worktrees !== undefined &&
    session.cwd?.startsWith(worktrees) === true &&
    !session.folder_missing;
  return [
    moveItem(session, "closed"),
    isClosed && hasWorktree && dialogItem(session, "worktree", "Remove worktree…", FolderX),
    isClosed && { ...dialogItem(session, "forget", "Forget…", Trash2), isDestructive: true },
  ];
}

/**
 * Returns the menu item that moves a session to another column. While a move is in progress, only
 * Close is available.
 */
function moveItem(session: Session, target: State): Offer {
  const move = moveTo(session, target);
  const { phase } = session;
  if (!move || (phase !== null && (target !== "closed" || phase === "stopping"))) return false;
  const { verb } = move;
  return { label: verb, icon: MOVE_ICONS[verb], onselect: () => performMove(session, move) };
}

function dialogItem(session: Session, kind: DialogKind, label: string, icon: Item["icon"]): Item {
  return { label, icon, onselect: () => dialogs.open(kind, session) };
}

/** Brings up the terminal of an external session, or says where the session is running. */
export async function goToExternal(id: string): Promise<void> {
  const outcome = await call({ type: "focus", id });
  if ("error" in outcome) {
    store.commandError = outcome.error.message;
  } else if (outcome.ok.attach) {
    const opened = await attachInTerminal(id);
    if ("ok" in opened) toast.show("Opened in a terminal.");
    else store.commandError = `${opened.error.message} ${outcome.ok.message}`;
  } else {
    toast.show(outcome.ok.message);
  }
}

async function copyId(id: string): Promise<void> {
  await navigator.clipboard.writeText(id);
  toast.show("Copied the session ID.");
}

async function exportToFile(session: Session): Promise<void> {
  const outcome = await exportConversation(session);
  if ("error" in outcome) store.commandError = outcome.error.message;
  else if (outcome.ok) toast.show(`Saved to ${outcome.ok}`);
}
