import { compile } from "json-schema-to-typescript";
import { format } from "prettier";

const record = (properties) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
});

/** The text of src/generated/protocol.ts. */
export async function typesOf(schema, settingKeys) {
  // A described reference would become a numbered copy of the type that it names.
  const { $defs, requests, notifications } = JSON.parse(JSON.stringify(schema), (_, node) =>
    node?.$ref ? { $ref: node.$ref } : node,
  );
  for (const [name, definition] of Object.entries($defs)) {
    definition.title = name.replace("-Output", "").replace("-", "");
  }
  const methods = Object.entries(requests).map(([name, sides]) => [name, record(sides)]);
  const root = record({
    requests: record(Object.fromEntries(methods)),
    notifications: record(notifications),
    settings: schema.settings,
    errorData: schema.errorData,
  });
  const types = await compile({ ...root, $defs }, "Protocol", {
    additionalProperties: false,
    bannerComment: "",
    format: false,
    ignoreMinAndMaxItems: true,
  });
  const keys = settingKeys.map((key) => key.replace("ralph.", ""));
  const text = `// Generated from protocol/schema.json by \`make vscode-generate\`. Do not edit.

    export const PROTOCOL_VERSION = ${schema.protocolVersion};

    export const SETTING_KEYS = ${JSON.stringify(keys)};

    ${types}`;
  return format(text, { parser: "typescript", printWidth: 100 });
}
