import { describe, expect, test } from "vitest";
import type { Session } from "../src/bindings/Session";
import type { SpendRow } from "../src/bindings/SpendRow";
import { suggestFolders } from "../src/components/dialogs/folderSuggestions";
import { groupByProject, type Sort } from "../src/list/grouping";
import { projectGroups } from "../src/spend/totals";

function session(title: string, project: string | null, fields: Partial<Session> = {}): Session {
  return {
    title,
    project: project && `/code/${project}`,
    project_name: project,
    agent: "claude",
    state: "idle",
    attention_kind: null,
    last_activity: "2026-03-01T12:00:00Z",
    cost_usd: 1,
    lower_bound: false,
    ...fields,
  } as Session;
}

describe("the list", () => {
  const sessions = [
    session("long wait", "shop", { attention_kind: "blocked", state: "parked" }),
    session("asks", "shop", { attention_kind: "blocked", state: "live", agent: "codex" }),
    session("done", "site", { attention_kind: "finished", cost_usd: 6 }),
    session("task 10", "infra", { last_activity: "2026-03-01T12:05:00Z", cost_usd: 3 }),
    session("task 9", "infra", { state: "live", cost_usd: 4 }),
    session("quiet", null, { cost_usd: null, lower_bound: true }),
    session("old", "api", { state: "closed", last_activity: "2026-01-01T00:00:00Z" }),
  ];
  const layout = (column: Sort["column"], direction: Sort["direction"]): string =>
    groupByProject(sessions, { column, direction })
      .map(({ name, sessions }) => `${name}: ${sessions.map(({ title }) => title).join(", ")}`)
      .join(" | ");

  test("puts blocked sessions first by their wait, and projects without open sessions last", () => {
    expect(layout("now", "ascending")).toBe(
      "shop: long wait, asks | site: done | infra: task 9, task 10 | No folder: quiet | api: old",
    );
  });

  test("sorts the projects as well as their rows by each column", () => {
    expect(layout("session", "ascending")).toBe(
      "api: old | infra: task 9, task 10 | No folder: quiet | shop: asks, long wait | site: done",
    );
    expect(layout("spend", "descending")).toMatch(/^infra: task 9, task 10 \| site: done \| shop/);
    expect(layout("state", "descending")).toMatch(/^api: old \| shop: long wait, asks/);
    expect(layout("agent", "descending")).toMatch(/^shop: asks, long wait \| infra/);
    expect(layout("time", "ascending")).toMatch(/^infra: task 10, task 9 .* api: old$/);
  });

  test("adds up a project's spend, and marks a total that is a lower bound", () => {
    const groups = groupByProject(sessions, { column: "spend", direction: "ascending" });
    expect(groups.at(0)).toMatchObject({ usd: 0, isLowerBound: true });
    expect(groups.at(-1)).toMatchObject({ usd: 7, isLowerBound: false });
  });
});

test("the earlier spend of a session that moved stays with the earlier project", () => {
  const row = (key: string, cost_usd: number, project?: string): SpendRow =>
    ({ key, cost_usd, project }) as SpendRow;
  const byProject = [row("/shop", 3), row("/site", 2)];
  const bySession = [row("moved", 4, "/site"), row("stayed", 1, "/site")];
  expect(projectGroups(byProject, bySession)).toMatchObject([
    { key: "/shop", usd: 3, sessions: 0 },
    { key: "/site", usd: 2, sessions: 2 },
  ]);
});

test("a folder field suggests projects for a name, and only fitting completions for a path", () => {
  const known = [
    { name: "work/api", path: "~/work/api" },
    { name: "shop", path: "~/shop" },
  ];
  const paths = (typed: string, completions: string[]): string[] =>
    suggestFolders(typed, completions, known).map(({ path }) => path);
  expect(paths("API", [])).toEqual(["~/work/api"]);
  expect(paths("~/sh", ["~/Shop/", "~/site/"])).toEqual(["~/Shop/"]);
  expect(paths("~/shop", ["~/shop/"])).toEqual([]);
  expect(paths("~/shop", ["~/shop/", "~/shop-fix/"])).toHaveLength(2);
  expect(paths("~/shop/", ["~/shop/"])).toEqual([]);
});
