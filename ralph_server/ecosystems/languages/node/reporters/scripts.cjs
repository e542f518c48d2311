// A package script such as `NODE_OPTIONS=--experimental-vm-modules jest` drops the preload. Such a
// script finds, first on its PATH, a `node` that puts the preload back and starts the real one.
"use strict";

const { ChildProcess } = require("child_process");
const { existsSync, mkdtempSync, writeFileSync } = require("fs");
const path = require("path");
const { guarded } = require("./report.cjs");

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

const addLauncher = guarded(({ args, envPairs }, preload) => {
  if (!args.some((arg) => arg.includes("NODE_OPTIONS="))) return;
  const at = envPairs.findIndex((pair) => pair.startsWith("PATH="));
  const folders = envPairs[at].slice("PATH=".length);
  const node = folders
    .split(":")
    .map((folder) => path.resolve(folder, "node"))
    .find(existsSync);
  const option = `--require "${preload.replace(/["\\]/g, "\\$&")}" `;
  const script = `#!/bin/sh
case "$NODE_OPTIONS" in
  *${path.basename(preload)}*) ;;
  *) export NODE_OPTIONS=${quoted(option)}"$NODE_OPTIONS" ;;
esac
exec ${quoted(node)} "$@"
`;
  const bin = mkdtempSync(path.join(process.env.RALPH_REPORTS, "bin-"));
  writeFileSync(path.join(bin, "node"), script, { mode: 0o755 });
  envPairs[at] = `PATH=${bin}:${folders}`;
});

function keepPreload(preload) {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    addLauncher(options, preload);
    return spawn.call(this, options);
  };
}

module.exports = { keepPreload };
//# sourceURL=ralph-server:scripts
