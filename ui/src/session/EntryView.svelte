<script lang="ts">
  import type { Role } from "../bindings/Role";

  const { role, text }: { role: Role; text: string } = $props();
</script>

{#if role === "tool_result"}
  <details class="dim" data-role={role}>
    <summary>Result</summary>
    <pre>{text}</pre>
  </details>
{:else if role === "tool_call"}
  <pre data-role={role}>{text}</pre>
{:else}
  <p class={{ dim: role === "notice" }} data-role={role}>{text}</p>
{/if}

<style>
  p {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }

  [data-role="user"] {
    align-self: flex-end;
    max-width: 75%;
    padding: 9px 14px;
    border-radius: 12px;
    background: var(--card);
  }

  [data-role="tool_call"] {
    max-height: 8em;
    padding: 6px 10px;
    border: 1px solid var(--line);
    border-radius: 8px;
  }

  details {
    margin-top: -8px;
    padding: 0 10px;
  }

  summary {
    cursor: pointer;
  }
</style>
