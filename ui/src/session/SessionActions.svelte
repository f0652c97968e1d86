<!-- The buttons and the menu in a session's header. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import LocationTag from "../components/LocationTag.svelte";
  import Menu, { type Item } from "../components/Menu.svelte";
  import MoveButton from "../components/MoveButton.svelte";
  import { call } from "../lib/api";
  import { dialogs } from "../lib/dialogs.svelte";
  import { attachInTerminal, exportConversation } from "../lib/shell";
  import { store } from "../lib/store.svelte";

  interface Props {
    session: Session;
    worktree: string | null;
    onfind: () => void;
    /** Shows the result of an action above the message box. Null clears the previous result. */
    onstatus: (text: string | null) => void;
  }

  const { session, worktree, onfind, onstatus }: Props = $props();

  const id = $derived(session.id);
  const isClosed = $derived(session.state === "closed");
  const items: Item[] = $derived([
    { label: "Find…", hint: "Ctrl+F", onselect: () => setTimeout(onfind) },
    { label: "Rename…", onselect: () => dialogs.open("rename", session) },
    { label: "Export…", onselect: exportToFile },
    ...(worktree && isClosed
      ? [{ label: "Remove worktree…", onselect: () => dialogs.open("worktree", session) }]
      : []),
    ...(isClosed ? [{ label: "Forget…", onselect: () => dialogs.open("forget", session) }] : []),
  ]);

  /** Brings up the terminal of an external session, or says where the session is running. */
  async function goToSession(): Promise<void> {
    const outcome = await call({ type: "focus", id });
    if ("error" in outcome) {
      onstatus(outcome.error.message);
    } else if (outcome.ok.attach) {
      const opened = await attachInTerminal(id);
      onstatus(
        "ok" in opened ? "Opened in a terminal." : `${opened.error.message} ${outcome.ok.message}`,
      );
    } else {
      onstatus(outcome.ok.message);
    }
  }

  async function exportToFile(): Promise<void> {
    const outcome = await exportConversation(session);
    onstatus("ok" in outcome ? outcome.ok && `Saved to ${outcome.ok}` : outcome.error.message);
  }
</script>

{#if session.error || session.refusal}
  <button onclick={() => store.runAction({ type: "acknowledge", id })}>Dismiss error</button>
{/if}
{#if session.external}
  <LocationTag {session} />
  <button onclick={goToSession}>Go to session</button>
{:else if session.in_turn}
  <button title="Esc" onclick={() => store.runAction({ type: "interrupt", id })}>Stop turn</button>
{/if}
<MoveButton {session} to="idle" />
{#if session.state === "idle"}<MoveButton {session} to="parked" />{/if}
{#if !session.external && session.state !== "live"}
  <button onclick={() => dialogs.open("terminal", session)}>Open in terminal…</button>
{/if}
<MoveButton {session} to="closed" />
<Menu name="More" {items} />
