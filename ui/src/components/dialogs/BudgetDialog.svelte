<!-- Sets the budget of one session. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import { dollars } from "../../lib/format";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();

  let usd = $derived(session.own_budget ?? "");
</script>

<RequestDialog
  title="Session budget"
  verb="Save"
  request={() => ({ type: "budget", id: session.id, usd: usd.trim() || "default" })}
  ondone={onclose}
  oncancel={onclose}
>
  <p>
    Smoor warns you at 80% of the budget. At 100%, it stops the current turn and keep-warm, and
    blocks new messages until you raise the budget.
  </p>
  <label class="stack">
    <span class="dim">
      Amount in US dollars. Enter "off" for no budget, or leave empty to use the default from
      Settings.
    </span>
    <input
      name="budget"
      placeholder={session.own_budget === null && session.budget
        ? `Default (${dollars(session.budget.usd)})`
        : "Default"}
      bind:value={usd}
      onfocus={(event) => event.currentTarget.select()}
    />
  </label>
</RequestDialog>
