<!-- A table of diagnostic checks and their results. -->
<script lang="ts">
  import type { Check } from "../bindings/Check";
  import { labelFor, type Labels } from "../lib/labels";

  const { checks }: { checks: Check[] } = $props();

  const LEVELS: Labels<Check["level"]> = {
    fine: "✓ OK",
    warning: "! Warning",
    problem: "✕ Problem",
  };
</script>

<table>
  <tbody>
    {#each checks as { topic, level, message }, index (index)}
      <tr>
        <th scope="row">{topic}</th>
        <td class={["mark", { accent: level === "warning", danger: level === "problem" }]}>
          {labelFor(LEVELS, level)}
        </td>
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
