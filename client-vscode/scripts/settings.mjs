/** The schema's settings as VS Code declares them: flat keys, and no references. */
export function settingsOf(schema) {
  const entries = [...leaves("ralph", inlined(schema.settings, schema.$defs))];
  return Object.fromEntries(entries.map(([key, field], order) => [key, setting(field, order)]));
}

function inlined(node, definitions) {
  if (Array.isArray(node)) return node.map((inner) => inlined(inner, definitions));
  if (node === null || typeof node !== "object") return node;
  if (node.$ref) return inlined(definitions[node.$ref.split("/").pop()], definitions);
  return Object.fromEntries(
    Object.entries(node).map(([key, inner]) => [key, inlined(inner, definitions)]),
  );
}

function* leaves(key, field) {
  if (!field.properties) return yield [key, field];
  for (const [name, inner] of Object.entries(field.properties)) {
    yield* leaves(`${key}.${name}`, inner);
  }
}

function setting({ description, default: fallback, ...shape }, order) {
  let kinds = shape.anyOf ?? [shape];
  // Where the description gives the default, it depends on the case, so the setting starts unset.
  const unset = description.includes("Default:");
  if (unset) kinds = [...kinds.filter((kind) => kind.type !== "null"), { type: "null" }];
  return {
    default: unset ? null : (fallback ?? []),
    ...editable(kinds),
    description: description.replaceAll("\n", " "),
    // A cloned repository's .vscode/settings.json must not choose what runs, or for how long.
    scope: "machine",
    order,
  };
}

/** The Settings editor has a field for a nullable number or choice, but not for anyOf. */
function editable(kinds) {
  const [first, second] = kinds;
  if (kinds.length === 1) return first;
  if (kinds.length > 2 || second.type !== "null") return { anyOf: kinds };
  if (first.type === "string" && !first.enum) return { ...first, default: "" };
  const choices = first.enum && {
    enum: [null, ...first.enum],
    enumItemLabels: ["not set", ...first.enum],
  };
  return { ...first, ...choices, type: [first.type, "null"] };
}
