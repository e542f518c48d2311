// Telling whether a runner's own files were edited during the run.
"use strict";

const { existsSync, readdirSync, realpathSync, statSync } = require("fs");
const { createRequire } = require("module");
const path = require("path");
const { isLibrary, wishes } = require("./wishes.cjs");

// An install writes all of a package's files, package.json among them, within this time.
const INSTALL_MS = 30000;

function* codeIn(folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory() && entry.name !== "node_modules") yield* codeIn(file);
    else if (entry.isFile() && /\.[cm]?js$/.test(entry.name)) yield file;
  }
}

// A file can be dated ahead, but the time of its last change cannot.
const writtenAt = (info) => Math.min(info.mtimeMs, info.ctimeMs);

function editedIn(folder) {
  const since = wishes.since * 1000;
  const installed = statSync(path.join(folder, "package.json")).ctimeMs;
  const limit = installed > since ? installed + INSTALL_MS : since;
  return [...codeIn(folder)].find((file) => writtenAt(statSync(file)) > limit);
}

function editedFile(from, names) {
  // In a runner's own repository, its files are the source.
  if (!isLibrary(from)) return undefined;
  const homes = createRequire(from).resolve.paths(names[0]);
  return names
    .map((name) => homes.map((home) => path.join(home, name)))
    .map((folders) => folders.find((folder) => existsSync(path.join(folder, "package.json"))))
    .map((folder) => folder && editedIn(realpathSync(folder)))
    .find(Boolean);
}

module.exports = { editedFile };
//# sourceURL=ralph-server:edits
