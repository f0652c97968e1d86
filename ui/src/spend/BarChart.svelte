<!-- A bar chart of dollar amounts, in the current theme's colours. -->
<script lang="ts">
  import {
    BarController,
    BarElement,
    CategoryScale,
    Chart,
    Legend,
    LinearScale,
    Tooltip,
  } from "chart.js";
  import { dollars } from "../lib/format";
  import { theme } from "../lib/theme.svelte";

  Chart.register(BarController, BarElement, CategoryScale, Legend, LinearScale, Tooltip);

  const COLOURS = ["--accent", "--idle", "--parked", "--live"];

  interface Props {
    name: string;
    labels: string[];
    /** The data series, with values in US dollars. */
    series: { label: string; data: number[] }[];
    stacked: boolean;
  }

  const { name, labels, series, stacked }: Props = $props();

  let chart = $state.raw<Chart<"bar", number[], string>>();

  /** Returns the colour that a CSS variable has in the current theme. A canvas cannot use CSS. */
  function colour(canvas: HTMLCanvasElement, variable: string): string {
    canvas.style.color = `var(${variable})`;
    return getComputedStyle(canvas).color;
  }

  function create(canvas: HTMLCanvasElement): () => void {
    // Reading the theme recreates the chart when the theme changes.
    void theme.isDark;
    Chart.defaults.color = colour(canvas, "--dim");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const created = new Chart<"bar", number[], string>(canvas, {
      type: "bar",
      data: { datasets: [] },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        datasets: { bar: { borderRadius: 2, maxBarThickness: 48 } },
        scales: {
          x: { stacked, grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 10 } },
          y: {
            stacked,
            border: { display: false },
            grid: { color: colour(canvas, "--line") },
            ticks: { maxTicksLimit: 5, callback: (usd) => dollars(Number(usd)).replace(".00", "") },
          },
        },
        plugins: {
          legend: { align: "end", labels: { usePointStyle: true, boxHeight: 7 } },
          tooltip: {
            callbacks: {
              label: ({ dataset, parsed }) => `${dataset.label}: ${dollars(parsed.y ?? 0)}`,
              footer: (bars) =>
                stacked
                  ? `Total: ${dollars(bars.reduce((sum, bar) => sum + (bar.parsed.y ?? 0), 0))}`
                  : [],
            },
          },
        },
      },
    });
    chart = created;
    return () => created.destroy();
  }

  $effect(() => {
    if (!chart) return;
    chart.data.labels = labels;
    // The datasets are changed in place, so that a series that was hidden in the legend stays
    // hidden.
    const sets = chart.data.datasets;
    sets.length = Math.min(sets.length, series.length);
    for (const [index, values] of series.entries()) {
      const backgroundColor = colour(chart.canvas, COLOURS[index % COLOURS.length] ?? "");
      sets[index] = Object.assign(sets[index] ?? { backgroundColor }, values);
    }
    chart.update();
  });
</script>

<div><canvas aria-label={name} {@attach create}></canvas></div>

<style>
  div {
    position: relative;
    height: 220px;
    overflow: hidden;
  }
</style>
