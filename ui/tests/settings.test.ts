import { expect, test } from "vitest";
import { ListField } from "../src/settings/listField.svelte";
import { PRICE_ROW } from "../src/settings/rowFormats";
import { TextField } from "../src/settings/textField.svelte";
import { fromText } from "../src/settings/values";

/** Returns a way to save values that records each value, and answers with `refusal`. */
function recorder(refusal = null) {
  const values = [];
  const save = async (value) => (values.push(value), refusal);
  return { values, enqueue: (edit) => Promise.resolve().then(() => edit(save)) };
}

test("only a plain number is converted, and other text is left for the engine to parse", () => {
  const typed = [" 7.50 ", "", "$3", "7,50", "1,000", "0x10"];
  const values = typed.map((text) => fromText(text, "number"));
  expect(values).toEqual([7.5, null, "$3", "7,50", "1,000", "0x10"]);
});

test("a field follows the file, unless it has unsaved text", async () => {
  const field = new TextField("Budget", "number", recorder("no").enqueue);
  field.follow(5);
  expect(field.text).toBe("5");
  field.text = "1,000";
  await field.save();
  field.follow(6);
  expect([field.text, field.problem]).toEqual(["1,000", "no"]);
  field.discard();
  expect([field.text, field.problem]).toEqual(["6", null]);
});

test("a row saves its cells as they were, and keeps what is typed while the file changes", async () => {
  const { values, enqueue } = recorder();
  const list = new ListField("Prices", PRICE_ROW, enqueue);
  list.follow([{ model: "a", input: 1, output: 15 }]);
  const [row] = list.rows;
  row.type(1, "2.5");
  const saving = list.saveRow(row);
  row.type(2, "1");
  await saving;
  expect(values).toMatchObject([[{ model: "a", input: 2.5, output: 15 }]]);

  list.follow([{ model: "b", input: 3, output: 4 }, ...values[0]]);
  expect(list.rows.map(({ cells }) => cells.slice(0, 3).join())).toEqual(["b,3,4", "a,2.5,1"]);
});

test("a row whose removal is refused comes back with the reason", async () => {
  const list = new ListField("Prices", PRICE_ROW, recorder("read-only").enqueue);
  list.follow([{ model: "a", input: 1, output: 2 }]);
  const removing = list.remove(list.rows[0]);
  expect(list.rows).toEqual([]);
  await removing;
  expect([list.rows.length, list.problem]).toEqual([1, "read-only"]);
});
