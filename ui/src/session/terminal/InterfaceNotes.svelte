<!--
  The lines on a session's page about where the session runs: a switch that is waiting, a move into
  Smoor, and the features that its terminal lacks.
-->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { store } from "../../lib/store.svelte";
  import type { Tab } from "../tabs";
  import {
    cancelSwitch,
    canHostTerminals,
    hasTerminal,
    setAdoption,
    switchInterface,
  } from "./actions";
  import { featuresOffLine, pendingSwitchLine } from "./labels";

  const { session, tab }: { session: Session; tab: Tab } = $props();

  const pendingSwitch = $derived(pendingSwitchLine(session));
  const featuresOff = $derived(featuresOffLine(session.features_off, store.agentName(session)));
</script>

{#snippet note(text: string, action: string, onclick: () => unknown, isPending = false)}
  <p class="row" data-interface-note>
    <span class={["grow", isPending ? "accent" : "dim"]} role="status">{text}</span>
    <button class="compact" disabled={session.phase === "stopping"} {onclick}>{action}</button>
  </p>
{/snippet}

{#if featuresOff}<p class="dim" data-features-off>{featuresOff}</p>{/if}
{#if pendingSwitch}
  {@render note(pendingSwitch, "Cancel", () => cancelSwitch(session), true)}
{:else if session.adopts_on_exit}
  {@render note(
    "Moves into Smoor when it exits.",
    "Cancel",
    () => setAdoption(session, false),
    true,
  )}
{:else if session.external && canHostTerminals()}
  {@render note(
    "Smoor cannot park this session or keep it warm.",
    "Move into Smoor when it exits",
    () => setAdoption(session, true),
  )}
{:else if tab === "chat" && hasTerminal(session) && session.state !== "closed"}
  {@render note("This session runs in a terminal.", "Switch to chat", () =>
    switchInterface(session, "chat"),
  )}
{/if}
