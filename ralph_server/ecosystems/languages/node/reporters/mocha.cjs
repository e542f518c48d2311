// mocha. With --parallel, each worker runs a Mocha of its own for a file, and adds to the report.
"use strict";

const path = require("path");
const { exitCallers, failure } = require("./failure.cjs");
const { loadedFiles } = require("./outside.cjs");
const { Report, guarded, isStartedByTest, numbering } = require("./report.cjs");
const { isPartial, isTolerated, isWanted, mustNotBail, relative, wishes } = require("./wishes.cjs");

/** By Mocha object. Null for one that a test made. */
const calls = new WeakMap();
let current, workersReport;

const testsIn = (suite) => [...suite.tests, ...suite.suites.flatMap(testsIn)];

function stopBailing(suite) {
  suite.bail(false);
  suite.suites.forEach(stopBailing);
}

class Call {
  #newId = numbering();
  #ids = new Map();
  #unfinished = new Set();
  /** What to add to mocha's count of failures, which becomes its exit code. */
  #correction = 0;
  #isSound = true;
  #file;

  constructor(mocha, report) {
    this.mocha = mocha;
    this.report = report;
    mocha.suite.on("pre-require", (_, file) => (this.#file = file));
  }

  /** Whether the other files should still be loaded. */
  loadFailed(file, error) {
    this.report.fileFailed(file, failure(error));
    const isExcused = isTolerated(relative(file));
    if (!isExcused && !wishes.go_on) {
      this.#stopAt(file);
      return false;
    }
    this.#correction += !isExcused;
    console.error(error);
    return true;
  }

  watch(runner) {
    const { suite, options } = this.mocha;
    const on = (event, listener) => runner.prependListener(event, guarded(listener));
    if (runner.isParallelMode?.()) {
      on("end", () => this.#workersEnded());
      return;
    }
    testsIn(suite).forEach((test) => this.#idOf(test));
    on("start", () => this.#list(runner));
    on("test", (test) => {
      this.#file = test.file;
      this.report.running(this.#idOf(test.retriedTest?.() ?? test));
    });
    // A dry run calls every test passed.
    if (!options.dryRun) on("pass", (test) => this.#enter(test, "passed"));
    on("pending", (test) => this.#enter(test, "skipped"));
    on("fail", (runnable, error) => this.#failed(runnable, error));
    on("end", () => {
      runner.failures += this.#correction;
      this.#end();
    });
  }

  exiting(code, crash) {
    const file = this.#fileOf({});
    if (crash) this.report.fileFailed(file, failure(crash.error));
    else this.report.fileExited(file, code, exitCallers()[0]);
  }

  #fileOf(runnable) {
    return path.resolve(runnable.file ?? this.#file ?? this.mocha.files[0] ?? process.argv[1]);
  }

  #idOf(test) {
    const id = this.#ids.get(test) ?? this.#newId(this.#fileOf(test), test.titlePath());
    this.#ids.set(test, id);
    return id;
  }

  #enter(attempt, outcome, details) {
    const test = attempt.retriedTest?.() ?? attempt;
    this.#unfinished.delete(test);
    this.report.test(this.#idOf(test), this.#fileOf(test), outcome, details);
    return this.#idOf(test);
  }

  /** By now mocha has dropped the tests that `.only` leaves out. */
  #list(runner) {
    if (mustNotBail) stopBailing(runner.suite);
    const matches = (test) => (test.fullTitle().search(runner._grep) >= 0) !== !!runner._invert;
    const all = testsIn(runner.suite);
    all.forEach((test) => this.#idOf(test));
    const chosen = new Set(all.filter(matches));
    for (const test of this.#ids.keys()) {
      const waiting = test.isPending() ? "skipped" : "listed";
      this.#enter(test, chosen.has(test) ? waiting : "deselected");
      if (chosen.has(test) && waiting === "listed") this.#unfinished.add(test);
    }
  }

  #failed(runnable, error) {
    const isHook = runnable.type === "hook";
    const details = failure(error, isHook ? `${runnable.title}: ` : "");
    // Mocha gives up the suite whose hook fails.
    const stopped = isHook ? testsIn(runnable.parent).filter((t) => this.#unfinished.has(t)) : [];
    const tests = runnable.type === "test" ? [runnable] : stopped;
    const ids = tests.map((test) => this.#enter(test, "failed", details));
    if (!ids.length) {
      this.report.fileFailed(this.#fileOf(runnable), details);
      ids.push(relative(this.#fileOf(runnable)));
    }
    this.#correction -= ids.every(isTolerated);
  }

  #stopAt(failed) {
    for (const file of this.mocha.files) if (file !== failed) this.report.fileNotReached(file);
    this.#end();
  }

  #workersEnded() {
    const done = this.report.doneFiles();
    this.#isSound = this.mocha.files.every((file) => done.has(file));
    this.#end();
  }

  #end() {
    current = undefined;
    this.report.loaded(loadedFiles(this.mocha.files));
    if (this.report === workersReport) this.report.fileDone(this.mocha.files[0]);
    else if (this.#isSound) this.report.end();
    else this.report.cutOff();
  }
}

function begin(mocha, home, launch) {
  if (current) return null;
  if (launch.parent?.runner === "mocha" && mocha.isWorker) {
    workersReport ??= Report.join(launch.parent);
    return (current = new Call(mocha, workersReport));
  }
  if (isStartedByTest()) return null;
  const report = Report.start("mocha", launch, isPartial);
  report.checkPackages(home, ["mocha"]);
  report.share("mocha");
  mocha.files = mocha.files.filter((file) => file !== __filename && isWanted(path.resolve(file)));
  return (current = new Call(mocha, report));
}

function patchMocha({ exports: { prototype }, filename }, launch) {
  const { loadFilesAsync, run } = prototype;
  const callOf = guarded((mocha) => {
    if (!calls.has(mocha)) calls.set(mocha, begin(mocha, filename, launch));
    return calls.get(mocha);
  });
  process.on(
    "exit",
    guarded((code) => current?.exiting(code, launch.crash)),
  );

  prototype.run = function (...args) {
    const call = callOf(this);
    const runner = run.apply(this, args);
    guarded(() => call?.watch(runner))();
    calls.delete(this);
    return runner;
  };

  if (!loadFilesAsync) return;
  prototype.loadFilesAsync = async function (...args) {
    const call = callOf(this);
    const { files } = this;
    if (!call || !files.length) return loadFilesAsync.apply(this, args);
    for (const file of files) {
      this.files = [file];
      const loading = loadFilesAsync.apply(this, args);
      this.files = files;
      await loading.catch((error) => {
        if (!guarded(() => call.loadFailed(path.resolve(file), error))()) throw error;
      });
    }
  };
}

/** Mocha passes over missing files while it finds one, so it is given this one to find. */
function patchCollecting(loaded) {
  if (!wishes.lenient || isStartedByTest()) return;
  const collect = loaded.exports;
  loaded.exports = (options) => collect({ ...options, spec: [...options.spec, __filename] });
}

module.exports = { patchCollecting, patchMocha };
//# sourceURL=ralph-server:mocha
