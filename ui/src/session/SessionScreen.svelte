<!-- The session screen: the list of open sessions beside the selected session. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import SessionList from "./SessionList.svelte";
  import SessionPage from "./SessionPage.svelte";

  const { session }: { session: Session } = $props();
</script>

<main>
  <SessionList current={session.id} />
  {#key session.id}<SessionPage {session} />{/key}
</main>
