// node:test. Each process reports the tests that it runs itself. Under `node --test` the files'
// processes add to their parent's report, and the parent ends it if all of them were heard from.
"use strict";

const { existsSync } = require("fs");
const path = require("path");
const { isMainThread } = require("worker_threads");
const { exitCallers, failure } = require("./failure.cjs");
const { loadedFiles } = require("./outside.cjs");
const { Report, guarded, isStartedByTest, numbering } = require("./report.cjs");
const { isPartial, isTolerated, isWanted, relative, wishes } = require("./wishes.cjs");

const FILTERED = ["test name does not match pattern", "'only' option not set"];
const unfinished = new Map();
const childFiles = new Map();
const hooks = [];
const newId = numbering();
let report, root, entry;
let isDrained = false;
let isWorker = false;

const kindOf = (test) => test.constructor.name;

function prepare(launch) {
  if (!isMainThread) return;
  if (launch.parent?.runner === "node:test") {
    report = Report.join(launch.parent);
    isWorker = true;
    watchProcess(launch);
  } else if (wishes.lenient && !isStartedByTest()) {
    passOverMissingFiles(launch);
  }
}

function passOverMissingFiles(launch) {
  const readsGlobs = Number.parseInt(process.versions.node) > 20;
  const named = process.argv.slice(1);
  const kept = named.filter((name) => existsSync(name) || (readsGlobs && /[*?[{(]/.test(name)));
  process.argv.splice(1, Infinity, ...kept);
  // With no file named, Node would look for tests everywhere.
  if (named.length && !kept.length) {
    Report.start("node:test", launch, false).end();
    process.exit(0);
  }
}

function watchProcess(launch) {
  const script = launch.argv[1 + process.execArgv.length];
  entry = path.resolve(launch.cwd, script ?? "[eval]");
  if (!process.execArgv.includes("--test") && script) entry = withSuffix(entry);
  process.once("beforeExit", () => (isDrained = true));
}

function withSuffix(script) {
  try {
    return path.extname(script) && existsSync(script) ? script : require.resolve(script);
  } catch {
    return script;
  }
}

/** Called from inside the constructor of a test, a suite, a hook, a file or the root. */
const created = guarded((test, launch) => {
  const kind = kindOf(test);
  if (!isMainThread || (!report && isStartedByTest())) return;
  if (kind === "TestHook") return hooks.push(test);
  if (!root) {
    root = test.root;
    watchResults(root);
  }
  if (!test.parent || test.root !== root) return;
  if (!report) {
    report = Report.start("node:test", launch, kind === "FileTest" && isPartial);
    watchProcess(launch);
  }
  if (kind === "FileTest") {
    handOver(test);
  } else if (kind !== "Suite") {
    const titles = [];
    for (let at = test; at.parent; at = at.parent) titles.unshift(at.name);
    unfinished.set(test, newId(fileOf(test), titles));
  }
});

// Without isolation, one process runs every file.
const fileOf = (test) => (process.execArgv.includes("--test") && test.entryFile) || entry;

function handOver(test) {
  const file = path.resolve(test.config?.cwd ?? "", test.name);
  if (isWanted(file)) {
    childFiles.set(test, file);
    report.share("node:test");
  } else {
    Object.assign(test, { fn() {}, skipped: true });
  }
}

function watchResults(root) {
  const prototype = Object.getPrototypeOf(root);
  const { postRun, run } = prototype;
  // Unlike a wrapper, a getter stays out of the stacks that Node prints.
  Object.defineProperty(prototype, "postRun", {
    get() {
      if (this.root === root && this.parent) finishing(this);
      return postRun;
    },
  });
  Object.defineProperty(prototype, "run", {
    get() {
      if (unfinished.has(this)) beginning(this);
      return run;
    },
  });
}

const beginning = guarded((test) => report.running(unfinished.get(test)));

/** Node does not count the failure of a `todo`, which is how one is tolerated. */
const finishing = guarded((test) => {
  if (childFiles.has(test)) {
    const isExcused = !test.failedSubtests && isTolerated(relative(childFiles.get(test)));
    if (test.error && isExcused) test.isTodo = true;
  } else if (kindOf(test) === "Suite") {
    if (test.error && !test.isTodo) suiteFailed(test);
  } else if (unfinished.has(test)) {
    testEnded(test);
  }
});

function testEnded(test) {
  const file = fileOf(test);
  const id = isPlaceholder(test) ? relative(file) : unfinished.get(test);
  const outcome = outcomeOf(test);
  unfinished.delete(test);
  if (outcome === "failed") {
    report.test(id, file, outcome, { ...failureOf(test), unloaded: isPlaceholder(test) });
    test.isTodo = isTolerated(id);
  } else if (!isPlaceholder(test)) {
    report.test(id, file, outcome);
  }
}

// Without isolation, Node makes up a test for a file that has none or cannot load.
const isPlaceholder = (test) =>
  test.parent === root && test.loc?.line === 1 && path.resolve(test.name) === fileOf(test);

function suiteFailed(suite) {
  const stopped = [...unfinished].filter(([test]) => ancestry(test).includes(suite));
  // A suite whose body threw may have lost tests that it never got to define.
  const isBroken = !stopped.length || suite.error.failureType === "testCodeFailure";
  const isCancelled = suite.error.failureType === "cancelledByParent";
  const ids = stopped.map(([, id]) => id);
  if (isBroken && !isCancelled) {
    report.fileFailed(fileOf(suite), failureOf(suite));
    ids.push(relative(fileOf(suite)));
  }
  suite.isTodo = ids.every(isTolerated);
}

function ancestry(test) {
  return test ? [test, ...ancestry(test.parent)] : [];
}

function outcomeOf(test) {
  if (ancestry(test).some((at) => at.filtered)) return "deselected";
  if (test.skipped && FILTERED.includes(test.message)) return "deselected";
  if (ancestry(test).some((at) => at.isTodo && !at.error) || test.isTodo) return "expected_failure";
  if (test.expectFailure && test.passed) return "expected_failure";
  // A test may call skip() and then throw.
  if (test.skipped && (test.passed || test.cancelled)) return "skipped";
  const isSound = (subtest) => subtest.passed || subtest.isTodo;
  return test.passed && test.subtests.every(isSound) ? "passed" : "failed";
}

function failureOf(test) {
  const isCause = ({ error }) => error && error.failureType !== "cancelledByParent";
  const { error } = (test.error && ancestry(test).find(isCause)) || test;
  const at = { path: test.loc?.file, line: test.loc?.line };
  if (!error) return { message: "A subtest failed or did not finish.", ...at };
  const prefix = error.failureType === "hookFailed" ? `${error.message}: ` : "";
  const cause = error.code === "ERR_TEST_FAILURE" ? (error.cause ?? error.message) : error;
  return { ...at, ...failure(cause, prefix) };
}

const exiting = guarded((code, launch) => {
  if (!isMainThread || (!report && isStartedByTest())) return;
  const callers = exitCallers();
  if (!report) {
    // A program may load node:test for its mocks alone.
    if (!root && !launch.crash && !callers.length) return;
    report = Report.start("node:test", launch, false);
    watchProcess(launch);
  }
  if (childFiles.size) return endParent();
  if (!process.execArgv.includes("--test")) endFile(code, launch.crash, callers);
  else if (listUnfinished() || !root?.reported) return;
  report.loaded(loadedFiles([entry]));
  if (isWorker) report.fileDone(entry);
  else report.end();
});

const isTeardown = ({ hookType, startTime, parentTest, passed }) =>
  hookType === "after" && startTime !== null && (parentTest === root || !passed);

function endFile(code, crash, callers) {
  const owed = listUnfinished();
  const hook = root?.hooks.after.find((after) => after.error);
  // A file may end itself, also through its teardown. Other code may have kept it from its tests.
  const wasEnded = !isDrained && !hooks.some(isTeardown) && callers.some((at) => at.path !== entry);
  if (crash && (code || owed) && !report.hasFailed) {
    report.fileFailed(entry, failure(crash.error));
  } else if (hook) {
    report.fileFailed(entry, failure(hook.error.cause ?? hook.error, "after hook: "));
  } else if (owed || wasEnded) {
    report.fileExited(entry, code, callers[0]);
  } else if (code && !report.hasFailed && (isWorker || callers.length)) {
    // Where a file runs alone, a bare exit code may also mean too little coverage.
    report.fileFailed(entry, { message: `The process exited with code ${code}.`, ...callers[0] });
  } else {
    return;
  }
  if (!report.hasFailed) process.exitCode = 0;
}

function listUnfinished() {
  let owed = 0;
  for (const [test, id] of unfinished) {
    const isLeftOut = outcomeOf(test) === "deselected";
    report.test(id, fileOf(test), isLeftOut ? "deselected" : "listed");
    owed += !isLeftOut;
  }
  return owed;
}

function endParent() {
  const done = report.doneFiles();
  let isWhole = !listUnfinished() && root.reported;
  for (const [test, file] of childFiles) {
    if (done.has(file)) continue;
    const { error } = test;
    const message = error?.signal ? `The process was ended by ${error.signal}.` : error?.message;
    if (error) report.fileFailed(file, { message });
    else isWhole = false;
  }
  if (isWhole) report.end();
}

module.exports = { created, exiting, prepare };
//# sourceURL=ralph-server:node-test
