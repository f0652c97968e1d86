<!-- A button for each remedy that a refusal offers and that the parent component can apply. -->
<script lang="ts">
  import type { ComponentProps } from "svelte";
  import type { Remedy } from "../../bindings/Remedy";
  import type { RestoreFlag } from "../../lib/moves";
  import ChoosePayer from "./ChoosePayer.svelte";

  interface Props {
    remedies: Remedy[];
    onremedy: (remedy: RestoreFlag) => void;
    onfolder?: () => void;
    onhome?: () => void;
    payer?: ComponentProps<typeof ChoosePayer>;
  }

  const { remedies, onremedy, onfolder, onhome, payer }: Props = $props();

  const LABELS: Record<RestoreFlag, string> = {
    from_vault: "Restore from vault",
    repair: "Repair a copy",
    accept: "Restore what remains",
    start_work: "Restore and run pending work",
    ignore_invalid_settings: "Start without the settings file",
  };

  // The engine lists `accept` before `from_vault` only when the transcript was edited.
  const isEdit = $derived(remedies[0] === "accept" && remedies.includes("from_vault"));
  const labels = $derived(
    isEdit
      ? { ...LABELS, accept: "Keep edited version", from_vault: "Restore original version" }
      : LABELS,
  );

  function isRestoreFlag(remedy: Remedy): remedy is RestoreFlag {
    return remedy in LABELS;
  }
</script>

{#if payer && remedies.includes("choose_payer")}
  <ChoosePayer {...payer} />
{:else if remedies.length > 0}
  <p class="row">
    {#each remedies as remedy (remedy)}
      {#if isRestoreFlag(remedy)}
        <button
          type="button"
          class={{ primary: isEdit && remedy === "accept" }}
          onclick={() => onremedy(remedy)}
        >
          {labels[remedy]}
        </button>
      {:else if remedy === "choose_home" && onhome}
        <button type="button" onclick={onhome}>Choose agent home…</button>
      {:else if (remedy === "choose_folder" || remedy === "trust_folder") && onfolder}
        <button type="button" onclick={onfolder}>Choose folder…</button>
      {/if}
    {/each}
  </p>
{/if}

<style>
  p {
    flex-wrap: wrap;
  }
</style>
