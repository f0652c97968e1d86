// Looks up the label of an enum value that the engine sent. The engine may be newer than the
// window, so a value can be missing from the generated types and from every table of labels.

/** A label for each value of `Value` that this version of Smoor knows. */
export type Labels<Value extends string> = Record<Value, string>;

/** Returns the label of `value`. A value with no label is shown as its own name, in words. */
export function labelFor<Value extends string>(labels: Labels<Value>, value: Value): string {
  const known: Partial<Record<string, string>> = labels;
  return known[value] ?? value.replaceAll("_", " ");
}
