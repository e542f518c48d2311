// Runs at the start of every Node program of a check, so it only waits for a test runner to appear.
// It watches fields instead of wrapping functions, which would show in the program's stack traces.
// The sourceURL that ends each file of this folder keeps the file out of coverage reports.
"use strict";

// Deno and Bun may follow NODE_OPTIONS too. They lack the internals that are watched here, and Deno
// fails a program that reads a variable without permission.
const isNode = !process.versions.deno && !process.versions.bun;
const folder = isNode && process.env.RALPH_REPORTS;
const HARNESS = "NativeModule internal/test_runner/harness";
const PACKAGE_MANAGER = /[\\/](?:p?np[mx]|yarn)(?:-[\w.]+|\.[cm]?js)?$/;
const VITEST_CORE = /file:\S+\/vitest\/dist\/\w+\/cli-api\.[\w-]+\.js/;
/** The runners' CommonJS files, each with the reporter and its function that patch the file. */
const PATCHES = [
  [/[\\/]mocha[\\/]lib[\\/]mocha\.c?js$/, "mocha", "patchMocha"],
  [/[\\/]mocha[\\/]lib[\\/]cli[\\/]collect-files\.c?js$/, "mocha", "patchCollecting"],
  [/[\\/]@jest[\\/]core[\\/]build[\\/](?:index|jest)\.js$/, "jest", "patchCore"],
  [/[\\/]jest-config[\\/]build[\\/]index\.js$/, "jest", "patchConfig"],
  [/[\\/]jest-resolve[\\/]build[\\/]index\.js$/, "jest", "patchResolver"],
];

function quietly(action) {
  try {
    action();
  } catch {
    // The check goes on, and its report is missing or has no end.
  }
}

/** Tells when `holder`, or an object that inherits from it, first sets the field. */
function onSet(holder, field, listener) {
  const shared = holder[field];
  Object.defineProperty(holder, field, {
    configurable: true,
    get: () => shared,
    set(value) {
      const plain = { value, writable: true, enumerable: true, configurable: true };
      Object.defineProperty(this, field, plain);
      quietly(() => listener(this));
    },
  });
}

// The public ways to add a reporter to node:test change its output, or crash Node when the command
// names a reporter too. But each of its tests is an AsyncResource with this field.
function awaitNodeTest(launch) {
  const reporter = () => require("./node-test.cjs");
  const { prototype } = require("async_hooks").AsyncResource;
  onSet(prototype, "readySubtests", (test) => reporter().created(test, launch));
  const isFile = launch.parent?.runner === "node:test";
  process.on("exit", (code) => {
    if (isFile || process.moduleLoadList.includes(HARNESS)) {
      quietly(() => reporter().exiting(code, launch));
    }
  });
  if (isFile || process.execArgv.includes("--test")) reporter().prepare(launch);
}

function awaitModules(launch) {
  onSet(require("module").prototype, "paths", (loading) => {
    const [, name, patch] = PATCHES.find(([file]) => file.test(loading.filename)) ?? [];
    if (name) onSet(loading, "loaded", () => require(`./${name}.cjs`)[patch](loading, launch));
  });
}

// Nothing tells of an ES module's loading, but vitest listens for signals as it starts.
function awaitVitest(launch) {
  process.on("newListener", function look(event) {
    if (event !== "SIGTERM" || !process.env.VITEST) return;
    quietly(() => {
      const core = VITEST_CORE.exec(new Error().stack);
      if (!core) return;
      process.off("newListener", look);
      require("./vitest.cjs").patch(core[0], launch);
    });
  });
}

function awaitRunners() {
  const parent = JSON.parse(process.env.RALPH_NODE_PARENT || "{}");
  const isWorker = parent.pid === process.ppid;
  if (!isWorker && process.env.RALPH_REPORTING === folder) return;
  const launch = {
    argv: [process.execPath, ...process.execArgv, ...process.argv.slice(1)],
    cwd: process.cwd(),
    env: { ...process.env },
    parent: isWorker ? parent : undefined,
    crash: undefined,
  };
  process.on("uncaughtExceptionMonitor", (error) => (launch.crash = { error }));
  awaitModules(launch);
  awaitVitest(launch);
  awaitNodeTest(launch);
  if (PACKAGE_MANAGER.test(process.argv[1])) require("./scripts.cjs").keepPreload(__filename);
}

if (folder) quietly(awaitRunners);
//# sourceURL=ralph-server:ralph-preload
