// jest. Its scheduler, in the main process, hears of every file's results.
"use strict";

const { existsSync } = require("fs");
const { exitCallers, failure, places, plain } = require("./failure.cjs");
const { Report, guarded, isStartedByTest, numbering } = require("./report.cjs");
const { isPartial, isWanted, mustNotBail, relative, wishes } = require("./wishes.cjs");

const PACKAGES = [
  "jest",
  "jest-cli",
  "@jest/core",
  "jest-runner",
  "jest-runtime",
  "jest-circus",
  "@jest/expect",
  "expect",
];
const OUTCOMES = { passed: "passed", failed: "failed", todo: "expected_failure" };
let report;

/** From an error that jest has turned into text. */
function textFailure(text) {
  const message = plain(text).split(/\n\s+at /)[0];
  return { ...failure(message.replace(/^Error: /, "").trim()), ...places(text)[0] };
}

function outcomeOf(test, filter) {
  if (test.status === "passed" && test.failing) return "expected_failure";
  const isLeftOut = filter && !filter.test(test.fullName);
  if (isLeftOut && test.status !== "passed" && test.status !== "failed") return "deselected";
  return OUTCOMES[test.status] ?? "skipped";
}

function enterFile(file, { testResults, testExecError: error }, filter) {
  const newId = numbering();
  for (const test of testResults) {
    const id = newId(file, [...test.ancestorTitles, test.title]);
    const details = test.status === "failed" ? textFailure(test.failureMessages[0] ?? "") : {};
    report.test(id, file, outcomeOf(test, filter), details);
  }
  if (!error) return;
  const details = textFailure(error.stack || error.message || "");
  report.fileFailed(file, { ...details, ...(error.message && failure(plain(error.message))) });
}

function watch(scheduler, tests) {
  const { testNamePattern } = scheduler._globalConfig;
  const filter = testNamePattern && new RegExp(testNamePattern, "i");
  const waiting = new Set(tests);
  const running = new Set();
  const exiting = guarded((code) => {
    for (const file of running) report.fileExited(file, code, exitCallers()[0]);
  });
  process.on("exit", exiting);
  scheduler.addReporter({
    onRunStart() {},
    getLastError() {},
    onTestStart: guarded((test) => {
      running.add(test.path);
      report.running(relative(test.path));
    }),
    onTestResult: guarded((test, result) => {
      waiting.delete(test);
      running.delete(test.path);
      enterFile(test.path, result, filter);
    }),
    // With --bail, jest calls this and exits.
    onRunComplete: guarded((_, { runExecError }) => {
      process.off("exit", exiting);
      for (const test of waiting) report.fileNotReached(test.path);
      if (runExecError) report.cutOff();
      else report.end();
    }),
  });
}

/** Returns the files to run. */
const begin = guarded((scheduler, found, home, launch) => {
  report = Report.start("jest", launch, isPartial);
  report.checkPackages(home, PACKAGES);
  report.share("jest");
  const tests = found.filter((test) => isWanted(test.path));
  scheduler._globalConfig = Object.freeze({
    ...scheduler._globalConfig,
    ...(mustNotBail && { bail: 0 }),
    // Some of the tests cannot be expected to cover all of the code.
    ...(isPartial && { coverageThreshold: undefined }),
  });
  watch(scheduler, tests);
  return tests;
});

/** A reporter's error is how a coverage threshold fails the run. */
const tolerate = guarded((scheduler, results) => {
  if (!report.hasTolerated || report.hasFailed || scheduler._dispatcher.hasErrors()) return;
  const { unchecked, filesRemoved, didUpdate } = results.snapshot;
  results.success = didUpdate || !(unchecked || filesRemoved);
});

function patchScheduler(prototype, home, launch) {
  const { scheduleTests } = prototype;
  prototype.scheduleTests = async function (tests, ...rest) {
    const isReported = !isStartedByTest() && !this._globalConfig.collectTests;
    const chosen = isReported && begin(this, tests, home, launch);
    const results = await scheduleTests.call(this, chosen || tests, ...rest);
    if (chosen) tolerate(this, results);
    return results;
  };
}

function patchCore({ exports: core, filename }, launch) {
  if (core.TestScheduler) return patchScheduler(core.TestScheduler.prototype, filename, launch);
  // The class is not exported. This one is made long before jest has found the tests.
  core
    .createTestScheduler({ reporters: [] }, {}, {})
    .then((scheduler) => patchScheduler(Object.getPrototypeOf(scheduler), filename, launch))
    .catch(() => {});
}

function patchConfig({ exports: config }) {
  if (!wishes.lenient || isStartedByTest()) return;
  const { readConfigs } = config;
  config.readConfigs = (argv, ...rest) => {
    const lenient = { ...argv, passWithNoTests: true };
    // With no path left, jest would run every test. As a pattern, a missing one finds none.
    if (argv.runTestsByPath && argv._.some(existsSync)) lenient._ = argv._.filter(existsSync);
    else lenient.runTestsByPath = false;
    return readConfigs(lenient, ...rest);
  };
}

/** Jest loads the code under test by itself, in this process or in a worker. */
function patchResolver({ exports: { default: Resolver } }, launch) {
  if (launch.parent?.runner === "jest") report = Report.join(launch.parent);
  const seen = new Set();
  const note = guarded((file) => {
    if (!report || !file || seen.has(file)) return;
    seen.add(file);
    report.loaded([file]);
  });
  for (const name of ["findNodeModule", "findNodeModuleAsync"].filter((name) => Resolver[name])) {
    const find = Resolver[name];
    Resolver[name] = function (...args) {
      const found = find.apply(this, args);
      if (found?.then) found.then(note, () => {});
      else note(found);
      return found;
    };
  }
}

module.exports = { patchConfig, patchCore, patchResolver };
//# sourceURL=ralph-server:jest
