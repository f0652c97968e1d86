<!-- The Terminal tab of a session that has no terminal: why not, and how to get one. -->
<script lang="ts">
  import SquareTerminal from "@lucide/svelte/icons/square-terminal";
  import type { Session } from "../../bindings/Session";
  import { installation } from "../../lib/installation.svelte";
  import { store } from "../../lib/store.svelte";
  import { switchInterface } from "./actions";

  const { session }: { session: Session } = $props();

  const agent = $derived(store.agentName(session));
</script>

<div class="stack" data-terminal-offer>
  <SquareTerminal size={28} />
  {#if installation.info?.is_demo}
    <h2>The demo has no terminals</h2>
    <p>Its sessions are scripted. With your own sessions, this tab shows {agent}'s terminal UI.</p>
  {:else if session.external}
    <h2>This session is running outside Smoor</h2>
    <p>Smoor can show only the terminals that it runs.</p>
  {:else}
    <h2>This session is a chat</h2>
    <p>
      Switch it to work in {agent}'s own terminal UI. The conversation and its prompt cache carry
      over, and you can switch back.
    </p>
    {#if session.next_interface === null}
      <button class="primary" onclick={() => switchInterface(session, "terminal")}>
        Switch to terminal
      </button>
    {/if}
  {/if}
</div>

<style>
  div {
    flex: 1;
    align-items: center;
    justify-content: center;
    gap: 10px;
    padding: var(--gutter);
    color: var(--dim);
    text-align: center;
  }

  h2 {
    color: var(--text);
    font-size: 14px;
  }

  p {
    max-width: 380px;
  }
</style>
