<!-- The small icon that marks a terminal session. It also says what keeps the session running. -->
<script lang="ts">
  import SquareTerminal from "@lucide/svelte/icons/square-terminal";
  import type { Session } from "../../bindings/Session";
  import { hasTerminal } from "./actions";
  import { holdLine } from "./labels";

  const { session }: { session: Session } = $props();

  const name = $derived(["Terminal session", holdLine(session)].filter(Boolean).join(". "));
</script>

{#if hasTerminal(session) && session.state !== "closed"}
  <span role="img" aria-label={name} title={name} data-terminal-mark><SquareTerminal /></span>
{/if}

<style>
  span {
    display: inline-flex;
    flex: none;
    color: var(--dim);
    font-size: 12px;
  }
</style>
