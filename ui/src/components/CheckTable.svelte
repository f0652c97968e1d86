<script lang="ts">
  import type { Check } from "../bindings/Check";

  const { checks }: { checks: Check[] } = $props();

  const MARKS = { fine: "✓ Fine", warning: "! Warning", problem: "✕ Problem" };
</script>

<table>
  <tbody>
    {#each checks as { topic, level, message }, index (index)}
      <tr>
        <th scope="row">{topic}</th>
        <td class={["mark", { ember: level === "warning", bad: level === "problem" }]}>{MARKS[level]}</td>
        <td class="message">{message}</td>
      </tr>
    {/each}
  </tbody>
</table>

<style>
  th,
  td {
    padding: 3px 16px 3px 0;
    text-align: left;
    vertical-align: top;
    white-space: nowrap;
  }

  .message {
    width: 100%;
    white-space: normal;
    overflow-wrap: anywhere;
  }
</style>
