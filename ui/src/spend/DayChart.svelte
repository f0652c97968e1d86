<!-- The chart of daily spend, stacked by agent, with keep-warm pings as a separate series. -->
<script lang="ts">
  import { format, parseISO } from "date-fns";
  import { untrack } from "svelte";
  import type { SpendRow } from "../bindings/SpendRow";
  import { store } from "../lib/store.svelte";
  import BarChart from "./BarChart.svelte";
  import { groupRows } from "./totals";

  const { rows, days }: { rows: SpendRow[]; days: string[] } = $props();

  // The agents never change, but the status changes with every update and would redraw the chart.
  const agents = untrack(() => store.status?.agents ?? []);
  const pattern = $derived(
    days[0]?.slice(0, 4) === days.at(-1)?.slice(0, 4) ? "MMM d" : "MMM d, yyyy",
  );
  const pings = $derived(rows.filter((row) => row.keep_warm));
  const series = $derived([
    ...agents.map(({ id, name }) =>
      byDay(
        name,
        rows.filter((row) => row.agent === id && !row.keep_warm),
      ),
    ),
    ...(pings.length > 0 ? [byDay("Keep-warm pings", pings)] : []),
  ]);

  function byDay(label: string, seriesRows: SpendRow[]): { label: string; data: number[] } {
    const usd = Object.fromEntries(
      groupRows(seriesRows, (row) => row.key).map((group) => [group.key, group.usd]),
    );
    return { label, data: days.map((day) => usd[day] ?? 0) };
  }
</script>

<BarChart
  name="Spend by day"
  labels={days.map((day) => format(parseISO(day), pattern))}
  {series}
  stacked
/>
