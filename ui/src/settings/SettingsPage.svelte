<script lang="ts">
  import { settingsFile } from "../lib/api";
  import type { SettingsFile } from "../bindings/SettingsFile";
  import { Latest } from "../lib/latestReply.svelte";
  import { DIAGNOSTICS, PRICES, route, SHORTCUTS } from "../lib/route.svelte";
  import { shell } from "../lib/installation.svelte";
  import { store } from "../lib/store.svelte";
  import KeepWarmSettings from "../components/KeepWarmSettings.svelte";
  import PriceTable from "./PriceTable.svelte";
  import Setting from "./Setting.svelte";
  import { valueAt } from "./values";

  const SCOPES = { all: "All sessions", hosted: "Those that Smoor has started or restored", off: "None" };

  const PAYERS = { ask: "Ask me", subscription: "The subscription", api_key: "The API key" };

  const latest = new Latest<SettingsFile>();
  const file = $derived(latest.value);
  const revision = $derived(store.status?.settings_revision);

  $effect(() => {
    void revision;
    void latest.ask(settingsFile);
  });
</script>

<main class="document" data-page="settings">
  <div class="row">
    <h1 class="grow">Settings</h1>
    <a class="link" href={SHORTCUTS}>Keyboard shortcuts</a>
    <a class="link" href={DIAGNOSTICS}>Diagnostics</a>
  </div>
  {#if !file || !store.status}
    <p class={latest.error ? "bad" : "dim"}>{latest.error ?? "Reading the settings…"}</p>
  {:else if file.values === null}
    <p class="box"><code>{file.path}</code> cannot be read. Correct it in an editor, and this page will follow.</p>
  {:else}
    <p class="dim">
      Each change is saved to <code>{file.path}</code>, which you can also edit. An empty field has its default.
    </p>
    <section class="box stack">
      <h2>Pool</h2>
      <Setting {file} key="pool.max_processes" kind="number" label="Agents that may run at once" />
      <Setting {file} key="pool.park_after" label="Park an idle session after (0 for never)" />
      <Setting {file} key="pool.close_after" label="Close a parked one after (0 for never)" />
      <Setting {file} key="pool.probe_every" label="Ask each agent whether it is there, every" />
    </section>
    <section class="box stack">
      <h2>Keep-warm</h2>
      <KeepWarmSettings policy={store.status.keep_warm} />
    </section>
    <section class="box stack">
      <h2>Budgets, in US dollars</h2>
      <Setting {file} key="budget.session_usd" kind="number" label="For each session" placeholder="None" />
      <Setting {file} key="budget.day_usd" kind="number" label="For a day" placeholder="None" />
    </section>
    <section class="box stack">
      <h2>Notifications, and this desktop</h2>
      <Setting {file} key="notifications.needs_you" kind="switch" label="Notify when a session needs you" />
      <Setting {file} key="notifications.finished" kind="switch" label="Notify when one finishes" />
      <Setting {file} key="notifications.failed" kind="switch" label="Notify when one fails" />
      <Setting {file} key="notifications.limits" kind="switch" label="Notify near a budget or a usage limit" />
      <label class="row">
        <span class="grow">Start in the tray at login</span>
        <input
          type="checkbox"
          name="start_at_login"
          bind:checked={() => shell.about?.starts_at_login ?? false, shell.startAtLogin}
        />
      </label>
    </section>
    <section class="box stack">
      <h2>Vault</h2>
      <Setting {file} key="vault.scope" options={SCOPES} label="Keep copies of" />
      <Setting {file} key="vault.max_size" label="Its largest size" />
      <p class="dim">The copies are in <code>{file.vault}</code>.</p>
    </section>
    <section class="box stack">
      <h2>Agents</h2>
      {#each store.status.agents as { id, name } (id)}
        <Setting {file} key="agents.{id}.path" label="{name}'s program" placeholder="The one on the PATH" />
        <Setting {file} key="agents.{id}.homes" kind="list" label="More homes of {name}'s, with ; between them" />
        {#if valueAt(file.defaults, `agents.${id}.pay_with`) !== undefined}
          <Setting
            {file}
            key="agents.{id}.pay_with"
            options={PAYERS}
            label="If {name} has both a login and an API key, bill"
          />
        {/if}
      {/each}
    </section>
    <section class="box stack" {@attach (section) => void (route.is(PRICES) && section.scrollIntoView())}>
      <h2>Your own prices, in dollars for a million tokens</h2>
      <PriceTable {file} />
    </section>
  {/if}
</main>
