// What the check's caller wishes, and paths as its report names them.
"use strict";

const { readFileSync, realpathSync, statSync } = require("fs");
const path = require("path");

const folder = process.env.RALPH_REPORTS;
const wishes = JSON.parse(readFileSync(path.join(folder, "wishes.json"), "utf8"));
const checkStarted = statSync(path.join(folder, "wishes.json")).mtimeMs;
const workdir = realpathSync(wishes.workdir);
const only = wishes.only && new Set(wishes.only);
const tolerated = toleratedPattern();

/** Null if none is wished, or if JavaScript cannot read it. */
function toleratedPattern() {
  if (wishes.tolerate === null) return null;
  // Python's names for the two ends of a text.
  const ends = { "\\A": "^", "\\Z": "$" };
  try {
    return new RegExp(wishes.tolerate.replace(/\\./gs, (escape) => ends[escape] ?? escape));
  } catch {
    return null;
  }
}

const isInside = (file, root) => file.startsWith(path.join(root, path.sep));
const isLibrary = (file) => file.split(/[\\/]/).includes("node_modules");

function relative(file) {
  const root = isInside(file, wishes.workdir) ? wishes.workdir : workdir;
  return path.relative(root, file).split(path.sep).join("/");
}

module.exports = {
  checkStarted,
  folder,
  isInside,
  isLibrary,
  isPartial: Boolean(only),
  isTolerated: (id) => Boolean(tolerated?.test(id)),
  isWanted: (file) => !only || only.has(relative(file)),
  // A tolerated failure must not stop the runner either.
  mustNotBail: wishes.go_on || Boolean(tolerated),
  relative,
  tolerates: Boolean(tolerated),
  wishes,
  workdir,
};
//# sourceURL=ralph-server:wishes
