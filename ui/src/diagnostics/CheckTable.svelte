<!-- A table of diagnostic checks and their results. -->
<script lang="ts">
  import CircleCheck from "@lucide/svelte/icons/circle-check";
  import CircleX from "@lucide/svelte/icons/circle-x";
  import TriangleAlert from "@lucide/svelte/icons/triangle-alert";
  import type { Check } from "../bindings/Check";

  const { checks }: { checks: Check[] } = $props();
</script>

<table>
  <tbody>
    {#each checks as { topic, level, message }, index (index)}
      <tr>
        <th scope="row">{topic}</th>
        {#if level === "fine"}
          <td class="mark"><CircleCheck color="var(--live)" /> OK</td>
        {:else if level === "problem"}
          <td class="mark danger"><CircleX /> Problem</td>
        {:else}
          <td class="mark accent"><TriangleAlert /> Warning</td>
        {/if}
        <td class="message">{message}</td>
      </tr>
    {/each}
  </tbody>
</table>

<style>
  table {
    width: 100%;
    table-layout: fixed;
  }

  th,
  td {
    padding: 3px 12px 3px 0;
    text-align: left;
    vertical-align: top;
    overflow-wrap: anywhere;
  }

  th {
    width: 24%;
  }

  .mark {
    width: 92px;
  }
</style>
