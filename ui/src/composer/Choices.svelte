<!-- A session's model, effort and permission mode. -->
<script lang="ts">
  import { untrack } from "svelte";
  import type { Request } from "../bindings/Request";
  import type { Session } from "../bindings/Session";
  import Menu, { type Item } from "../parts/Menu.svelte";
  import { store } from "../store.svelte";
  import type { Offer } from "./offer.svelte";

  const { session, offer }: { session: Session; offer: Offer } = $props();

  const model = $derived(offer.model(session.model));
  const modes = $derived(store.agentOf(session)?.permission_modes ?? []);
  const mode = $derived(
    session.permission_mode === null ? modes[0] : modes.find(({ id }) => id === session.permission_mode),
  );
  const efforts = $derived((model ?? offer.models[0])?.efforts ?? []);
  const hasAnswered = $derived(session.pid !== null && session.last_reply !== null);

  $effect(() => {
    if (hasAnswered) untrack(() => void offer.load());
  });

  function item(
    label: string,
    isChosen: boolean,
    choice: Partial<Extract<Request, { type: "set" }>>,
    hint?: string,
  ): Item {
    const onselect = (): void =>
      void store.act({ model: null, effort: null, permission_mode: null, ...choice, type: "set", id: session.id });
    return { label, hint, isChosen, onselect };
  }
</script>

<Menu
  name="Model"
  label={model?.label ?? session.model ?? "Model"}
  items={offer.models.map((it) => item(it.label, it === model, { model: it.id }, it.description))}
  empty={offer.error ?? "Asking the agent…"}
  onopen={() => offer.load()}
/>
<Menu
  name="Effort"
  label="Effort: {session.effort ?? 'default'}"
  items={efforts.map((effort) => item(effort, effort === session.effort, { effort }))}
  empty={offer.error ?? (offer.models.length > 0 ? "This model has no levels of effort" : "Asking the agent…")}
  onopen={() => offer.load()}
/>
<Menu
  name="Permissions"
  label={mode?.label ?? session.permission_mode ?? "Permissions"}
  items={modes.map((it) => item(it.label, it === mode, { permission_mode: it.id }))}
/>
