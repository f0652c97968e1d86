<script lang="ts">
  import type { ComponentProps } from "svelte";

  import type { Remedy } from "../../bindings/Remedy";
  import type { Consent } from "../../lib/moves";
  import ChoosePayer from "./ChoosePayer.svelte";

  interface Props {
    remedies: Remedy[];
    onconsent: (remedy: Consent) => void;
    onfolder?: () => void;
    onhome?: () => void;
    payer?: ComponentProps<typeof ChoosePayer>;
  }

  const { remedies, onconsent, onfolder, onhome, payer }: Props = $props();

  const LABELS: Record<Consent, string> = {
    from_vault: "Take the vault's copy",
    repair: "Repair a copy",
    accept: "Accept what is left",
    start_work: "Let it start the work",
    ignore_invalid_settings: "Start without that file",
  };

  // The engine puts accepting before the vault's copy only for a transcript that was edited.
  const isEdit = $derived(remedies[0] === "accept" && remedies.includes("from_vault"));
  const labels = $derived(
    isEdit ? { ...LABELS, accept: "Accept the edit", from_vault: "Bring back the old text" } : LABELS,
  );

  function isConsent(remedy: Remedy): remedy is Consent {
    return remedy in LABELS;
  }
</script>

{#if payer && remedies.includes("choose_payer")}
  <ChoosePayer {...payer} />
{:else if remedies.length > 0}
  <p class="row">
    {#each remedies as remedy (remedy)}
      {#if isConsent(remedy)}
        <button type="button" class={{ primary: isEdit && remedy === "accept" }} onclick={() => onconsent(remedy)}>
          {labels[remedy]}
        </button>
      {:else if remedy === "choose_home" && onhome}
        <button type="button" onclick={onhome}>Choose home…</button>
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
