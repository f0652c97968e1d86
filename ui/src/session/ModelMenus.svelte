<!-- A session's model, effort and permission mode. -->
<script lang="ts">
  import { untrack } from "svelte";
  import type { PermissionMode } from "../bindings/PermissionMode";
  import type { Request } from "../bindings/Request";
  import type { Session } from "../bindings/Session";
  import { asking } from "../lib/dialogs.svelte";
  import Menu, { type Item } from "../components/Menu.svelte";
  import { permissionsOf } from "../lib/permissions";
  import { store } from "../lib/store.svelte";
  import type { Offer } from "../lib/agentCatalog.svelte";

  const { session, offer }: { session: Session; offer: Offer } = $props();

  const model = $derived(offer.model(session.model));
  const modes = $derived(store.agentOf(session)?.permission_modes ?? []);
  const permissions = $derived(permissionsOf(session, store.agentOf(session)));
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
    const unchanged = { model: null, effort: null, permission_mode: null, skip_checks: false };
    const onselect = (): void => void store.act({ ...unchanged, ...choice, type: "set", id: session.id });
    return { label, hint, isChosen, onselect };
  }

  function modeItem({ id, label, skips_checks }: PermissionMode): Item {
    const plain = item(label, id === permissions.modeId, { permission_mode: id });
    return skips_checks ? { ...plain, onselect: () => (asking.about = { kind: "no_checks", session }) } : plain;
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
  label={permissions.modeId === null ? "Permissions: as in its settings" : permissions.label}
  items={modes.map(modeItem)}
/>
