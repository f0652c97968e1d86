<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  let usd = $derived(`${session.budget?.usd ?? ""}`);
</script>

<RequestDialog
  title="This session's budget"
  verb="Set"
  request={() => ({ type: "budget", id: session.id, usd: usd.trim() || "default" })}
  ondone={onclose}
  oncancel={onclose}
>
  <p>Smoor warns at 80%. At 100% it stops pings and the running turn, and refuses messages until you raise it.</p>
  <label class="stack">
    <span class="dim">In US dollars, or "off". Leave it empty to follow the settings</span>
    <input name="budget" bind:value={usd} onfocus={(event) => event.currentTarget.select()} />
  </label>
</RequestDialog>
