<script lang="ts">
  import { attach, exportSession, focus } from "../lib/api";
  import type { Session } from "../bindings/Session";
  import { asking, type Question } from "../lib/dialogs.svelte";
  import LocationTag from "../components/LocationTag.svelte";
  import Menu, { type Item } from "../components/Menu.svelte";
  import MoveButton from "../components/MoveButton.svelte";
  import { store } from "../lib/store.svelte";

  interface Props {
    session: Session;
    worktree: string | null;
    onfind: () => void;
    onremark: (text: string | null) => void;
  }

  const { session, worktree, onfind, onremark }: Props = $props();

  const id = $derived(session.id);
  const isClosed = $derived(session.state === "closed");
  const items: Item[] = $derived([
    { label: "Find…", hint: "Ctrl+F", onselect: () => setTimeout(onfind) },
    { label: "Rename…", onselect: () => ask("rename") },
    { label: "Export…", onselect: save },
    ...(worktree && isClosed ? [{ label: "Remove its worktree…", onselect: () => ask("worktree") }] : []),
    ...(isClosed ? [{ label: "Forget…", onselect: () => ask("forget") }] : []),
  ]);

  function ask(kind: Question): void {
    asking.about = { kind, session };
  }

  async function goThere(): Promise<void> {
    const outcome = await focus(id);
    if ("error" in outcome) {
      onremark(outcome.error.message);
    } else if (outcome.ok.attach) {
      const opened = await attach(id);
      onremark("ok" in opened ? "Opened in a terminal." : `${opened.error.message} ${outcome.ok.message}`);
    } else {
      onremark(outcome.ok.message);
    }
  }

  async function save(): Promise<void> {
    const outcome = await exportSession(session);
    onremark("ok" in outcome ? outcome.ok && `Saved as ${outcome.ok}` : outcome.error.message);
  }
</script>

{#if session.error || session.refusal}
  <button onclick={() => store.act({ type: "acknowledge", id })}>Dismiss error</button>
{/if}
{#if session.external}
  <LocationTag {session} />
  <button onclick={goThere}>Go to it</button>
{:else if session.in_turn}
  <button title="Esc" onclick={() => store.act({ type: "interrupt", id })}>Stop turn</button>
{/if}
<MoveButton {session} to="idle" />
{#if session.state === "idle"}<MoveButton {session} to="parked" />{/if}
{#if !session.external && session.state !== "live"}
  <button onclick={() => ask("terminal")}>In a terminal…</button>
{/if}
<MoveButton {session} to="closed" />
<Menu name="More" {items} />
