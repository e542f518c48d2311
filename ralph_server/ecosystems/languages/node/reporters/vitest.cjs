// vitest. A reporter is added to those that it has made from its options.
"use strict";

const { fileURLToPath } = require("url");
const { failure, places } = require("./failure.cjs");
const { Report, guarded, isStartedByTest, numbering } = require("./report.cjs");
const { isPartial, isWanted, mustNotBail, relative, tolerates, wishes } = require("./wishes.cjs");

const PACKAGES = ["vitest", "@vitest/runner", "@vitest/expect"];

const tasksIn = (task) => [task, ...(task.tasks ?? []).flatMap(tasksIn)];
const pathOf = (specification) => specification.moduleId ?? specification[1];

function failureOf(error = "failed") {
  // Only `stacks` has been through the source maps.
  const frames = (error.stacks ?? []).map((at) => `at ${at.file}:${at.line}:${at.column}`);
  // Vitest writes "undefined" for the values of an error that compared none.
  const isPlain = error.expected === "undefined" && error.actual === "undefined";
  const details = failure(isPlain ? { ...error, showDiff: false } : error);
  return { ...details, ...places(frames.join("\n"))[0] };
}

class Reporter {
  #vitest;
  #report;
  #entered = new Set();
  /** Vitest later marks these as skipped if a hook or a limit on failures stops them. */
  #meantToRun = new WeakSet();
  #hasEnded = false;
  files = [];

  constructor(vitest, report) {
    this.#vitest = vitest;
    this.#report = report;
  }

  onTestModuleCollected = guarded((module) => this.#collected(module.task));
  onTestModuleEnd = guarded((module) => this.#enterFile(module.task));
  onTestRunEnd = guarded((_, errors) => this.#end(errors));
  // The names before vitest 3.
  onCollected = guarded((files) => files.forEach((file) => this.#collected(file)));
  onFinished = guarded((_, errors) => this.#end(errors ?? []));

  #collected(file) {
    this.#report.running(relative(file.filepath));
    for (const task of tasksIn(file)) if (task.mode === "run") this.#meantToRun.add(task);
  }

  #enterFile(file) {
    if (this.#entered.has(file.id)) return;
    this.#entered.add(file.id);
    this.#enterSuite(file, [], file.filepath, numbering());
  }

  /** Returns whether `outerError`, from a hook of a suite around this one, stopped a test. */
  #enterSuite(suite, titles, file, newId, outerError) {
    const ownError = suite.result?.errors?.[0];
    const error = ownError ?? outerError;
    let hasStopped = false;
    for (const task of suite.tasks) {
      const path = [...titles, task.name];
      if (task.tasks) {
        hasStopped = this.#enterSuite(task, path, file, newId, error) || hasStopped;
        continue;
      }
      const outcome = this.#outcomeOf(task, path);
      const isStopped = outcome === "listed" && Boolean(error);
      hasStopped ||= isStopped;
      const cause = isStopped ? error : task.result?.errors?.at(-1);
      const id = newId(file, path);
      const hasFailed = isStopped || outcome === "failed";
      if (hasFailed) this.#report.test(id, file, "failed", failureOf(cause));
      else this.#report.test(id, file, outcome);
    }
    if (ownError && !hasStopped) this.#report.fileFailed(file, failureOf(ownError));
    return hasStopped && !ownError;
  }

  #outcomeOf(test, titles) {
    const { state, pending } = test.result ?? {};
    if (state === "fail") return "failed";
    if (state === "pass") return test.fails ? "expected_failure" : "passed";
    if (test.mode === "todo") return "expected_failure";
    if (this.#meantToRun.has(test)) return pending ? "skipped" : "listed";
    const filter = this.#vitest.config.testNamePattern;
    const matches = (joint) => titles.join(joint).match(filter);
    return filter && !matches(" ") && !matches(" > ") ? "deselected" : "skipped";
  }

  #end(errors) {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const report = this.#report;
    const { config, projects, state } = this.#vitest;
    const collected = state.getFiles().filter((file) => file.tasks.length || file.result?.errors);
    collected.forEach((file) => this.#enterFile(file));
    const counted = config.dangerouslyIgnoreUnhandledErrors ? [] : errors;
    const placed = counted.filter((error) => error.VITEST_TEST_PATH);
    for (const error of placed) report.fileFailed(error.VITEST_TEST_PATH, failureOf(error));
    const reached = state.getFiles().filter((file) => file.tasks.length || file.result?.state);
    const paths = new Set(reached.map((file) => file.filepath));
    for (const file of this.files) if (!paths.has(file)) report.fileNotReached(file);
    report.loaded([...new Set(projects.flatMap(modulesOf))]);
    if (placed.length < counted.length) return report.cutOff();
    // Coverage is judged after this, and may set the exit code again.
    const isExcused = report.hasTolerated && !report.hasFailed;
    if (isExcused && !this.#vitest.isCancelling) process.exitCode = 0;
    report.end();
  }
}

function modulesOf(project) {
  const server = project.vite ?? project.server;
  const graphs = server.environments ? Object.values(server.environments) : [server];
  return graphs.flatMap(({ moduleGraph }) => [...moduleGraph.fileToModulesMap.keys()]);
}

function follow(vitest) {
  const { config, projects } = vitest;
  if (mustNotBail) for (const each of [vitest, ...projects]) each.config.bail = 0;
  if (isPartial || wishes.lenient) config.passWithNoTests = true;
  // Some of the tests cannot be expected to cover all of the code.
  if (isPartial) config.coverage.thresholds = undefined;
  // Else a tolerated failure would keep the thresholds from being checked.
  if (tolerates) config.coverage.reportOnFailure = true;
}

const begin = guarded((vitest, home, launch) => {
  if (isStartedByTest() || vitest.mode === "benchmark") return;
  const report = Report.start("vitest", launch, isPartial);
  report.checkPackages(home, PACKAGES);
  follow(vitest);
  const reporter = new Reporter(vitest, report);
  vitest.reporters.unshift(reporter);
  const { runFiles } = vitest;
  vitest.runFiles = (specifications, ...rest) => {
    const choose = guarded(() => {
      const chosen = specifications.filter((each) => isWanted(pathOf(each)));
      reporter.files = chosen.map(pathOf);
      return chosen;
    });
    return runFiles.call(vitest, choose() ?? specifications, ...rest);
  };
});

/** `core` has loaded already, so importing it is done before vitest has read its options. */
function patch(core, launch) {
  import(core)
    .then((exported) => {
      const { prototype } = Object.values(exported).find((value) => value?.name === "Vitest");
      const { start } = prototype;
      prototype.start = function (...args) {
        begin(this, fileURLToPath(core), launch);
        return start.apply(this, args);
      };
    })
    .catch(() => {});
}

module.exports = { patch };
//# sourceURL=ralph-server:vitest
