// Finding the project's own code where it was loaded from another checkout.
"use strict";

const { existsSync, readFileSync, readdirSync, realpathSync, statSync } = require("fs");
const Module = require("module");
const path = require("path");
const { fileURLToPath } = require("url");
const { checkStarted, isInside, isLibrary, workdir } = require("./wishes.cjs");

function packageName(folder) {
  try {
    return JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8").trim()).name;
  } catch {
    return undefined;
  }
}

/** Whether the package that holds this folder is also in the workdir. */
function hasTwin(folder) {
  const name = packageName(folder);
  if (!name) return path.dirname(folder) !== folder && hasTwin(path.dirname(folder));
  const parts = folder.split(path.sep);
  return parts.some((_, at) => packageName(path.join(workdir, ...parts.slice(at + 1))) === name);
}

/** A linked library, such as a sibling in a monorepo, is not. Nor is a copy that the check made. */
function isProjectsOwn(file) {
  if (isLibrary(file) || !path.isAbsolute(file) || !existsSync(file)) return false;
  const real = realpathSync.native(file);
  if (isInside(real, workdir) || isLibrary(real)) return false;
  return statSync(real).ctimeMs < checkStarted && hasTwin(path.dirname(real));
}

function* linksIn(folder) {
  if (!existsSync(folder)) return;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isSymbolicLink()) yield file;
    else if (entry.isDirectory() && entry.name.startsWith("@")) yield* linksIn(file);
  }
}

/** Whether an import in one of these files could follow a link to another checkout. */
function hasLinkToTwin(files) {
  const homes = files.flatMap((file) => Module._nodeModulePaths(path.dirname(file)));
  return [...new Set([workdir, ...homes])]
    .flatMap((home) => [...linksIn(home)].filter(existsSync))
    .map((link) => realpathSync.native(link))
    .some((real) => !isInside(real, workdir) && !isLibrary(real) && hasTwin(real));
}

/** The files that Node itself has loaded into this process, which ran these test files. */
function loadedFiles(testFiles) {
  const files = new Set(Object.keys(require.cache));
  // Only a debugger is told of ES modules, and starting one is slow.
  if (process.features.inspector && hasLinkToTwin(testFiles)) {
    const session = new (require("inspector").Session)();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params: { url } }) => {
      if (url.startsWith("file:///")) files.add(fileURLToPath(url));
    });
    session.post("Debugger.enable");
    session.disconnect();
  }
  return [...files].filter((file) => !isInside(file, __dirname));
}

module.exports = { isProjectsOwn, loadedFiles };
//# sourceURL=ralph-server:outside
