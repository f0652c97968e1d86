<!-- The menus under the message box that set a session's model, effort and permission mode. -->
<script lang="ts">
  import { untrack } from "svelte";
  import type { PermissionMode } from "../bindings/PermissionMode";
  import type { Session } from "../bindings/Session";
  import Menu, { type Item } from "../components/Menu.svelte";
  import type { AgentCatalog } from "../lib/agentCatalog.svelte";
  import type { RequestOf } from "../lib/api";
  import { dialogs } from "../lib/dialogs.svelte";
  import { permissionsOf } from "../lib/permissions";
  import { store } from "../lib/store.svelte";

  const { session, catalog }: { session: Session; catalog: AgentCatalog } = $props();

  const model = $derived(catalog.model(session.model));
  const modes = $derived(store.agentOf(session)?.permission_modes ?? []);
  const permissions = $derived(permissionsOf(session, store.agentOf(session)));
  const efforts = $derived((model ?? catalog.models[0])?.efforts ?? []);
  const hasAnswered = $derived(session.pid !== null && session.last_reply !== null);

  $effect(() => {
    if (hasAnswered) untrack(() => void catalog.load());
  });

  function item(
    label: string,
    isChosen: boolean,
    choice: Partial<RequestOf<"set">>,
    hint?: string,
  ): Item {
    const onselect = (): void => void store.runAction({ ...choice, type: "set", id: session.id });
    return { label, hint, isChosen, onselect };
  }

  function modeItem({ id, label, description, skips_checks }: PermissionMode): Item {
    const plain = item(label, id === permissions.modeId, { permission_mode: id }, description);
    return skips_checks ? { ...plain, onselect: () => dialogs.open("no_checks", session) } : plain;
  }
</script>

<Menu
  name="Model"
  label={model?.label ?? session.model ?? "Model"}
  items={catalog.models.map((option) =>
    item(option.label, option === model, { model: option.id }, option.description),
  )}
  empty={catalog.error ?? "Loading…"}
  onopen={() => catalog.load()}
/>
<Menu
  name="Effort"
  label="Effort: {session.effort ?? 'default'}"
  items={efforts.map((effort) => item(effort, effort === session.effort, { effort }))}
  empty={catalog.error ??
    (catalog.models.length > 0 ? "This model has no effort levels" : "Loading…")}
  onopen={() => catalog.load()}
/>
<Menu
  name="Permissions"
  label={permissions.modeId === null ? "Permissions: agent default" : permissions.label}
  items={modes.map(modeItem)}
/>
