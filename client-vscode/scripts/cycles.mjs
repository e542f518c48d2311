// Fails if modules of src/ import each other in a cycle, even for types alone.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";

const checked = new Set();

function visit(file, importers) {
  if (importers.includes(file)) {
    console.error(
      `Import cycle: ${[...importers.slice(importers.indexOf(file)), file].join(" > ")}`,
    );
    process.exitCode = 1;
  } else if (!checked.has(file)) {
    checked.add(file);
    for (const { fileName } of ts.preProcessFile(readFileSync(file, "utf8")).importedFiles) {
      if (fileName.startsWith("."))
        visit(join(dirname(file), `${fileName}.ts`), [...importers, file]);
    }
  }
}

visit(join("src", "extension.ts"), []);
