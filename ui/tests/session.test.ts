import { expect, test } from "vitest";
import { formatPanes, paneIds, parsePanes, withActive, withBeside } from "../src/lib/panes";
import { groupSessions } from "../src/session/sessionGroups";

test("a second session opens on the right, and a third replaces the pane that is not active", () => {
  const split = withBeside(parsePanes("a"), "b");
  expect([paneIds(split), split.active]).toEqual([["a", "b"], "b"]);
  expect(parsePanes(formatPanes(split))).toEqual(split);
  expect(paneIds(withBeside(split, "c"))).toEqual(["c", "b"]);
});

test("a link replaces the active pane, and a session is never in both panes", () => {
  const split = parsePanes("a/right/b");
  expect(paneIds(withActive(split, "c"))).toEqual(["c", "b"]);
  expect(formatPanes(withActive(split, "b"))).toBe("b/left/a");
  expect(withBeside(split, "a")).toEqual(split);
  expect(paneIds(parsePanes("a/right/a"))).toEqual(["a"]);
});

const session = (id, attention_kind, minute, project = "/shop") => ({
  id,
  title: id,
  state: "idle",
  project,
  project_name: project.slice(1),
  attention_kind,
  attention_since: attention_kind && `2026-03-01T12:0${minute}:00Z`,
});
const ids = (sessions) => sessions.map(({ id }) => id);

test("the list has blocked sessions first, and a held session keeps its place once seen", () => {
  const sessions = [
    session("seen", null, 0),
    session("finished", "finished", 2),
    session("stopped", "stopped", 3),
    session("late", "blocked", 5),
    session("early", "blocked", 4),
    session("quiet", null, 0, "/api"),
  ];
  const { waiting, projects } = groupSessions(sessions, new Map());
  expect(ids(waiting)).toEqual(["early", "late", "stopped", "finished"]);
  expect(projects.map(({ name }) => name)).toEqual(["api", "shop"]);

  const held = new Map([["seen", session("seen", "finished", 1)]]);
  expect(ids(groupSessions(sessions, held).waiting).slice(-2)).toEqual(["seen", "finished"]);
});
