// Writing one call's report, in the format that ecosystems/reporter.py describes.
"use strict";

// Tests may replace these with fakes.
const { appendFileSync, openSync, readFileSync, writeSync } = require("fs");
const { stringify } = JSON;
const { now } = Date;
const path = require("path");
const { editedFile } = require("./edits.cjs");
const { isProjectsOwn } = require("./outside.cjs");
const { folder, isTolerated, relative, tolerates, wishes } = require("./wishes.cjs");

const OWN_VARIABLES = ["RALPH_REPORTS", "RALPH_REPORTING", "RALPH_NODE_PARENT"];
let hasFaulted = false;

const isStartedByTest = () => process.env.RALPH_REPORTING === folder;

/** The function, made so that a fault in it cannot fail the check. The report then has no end. */
function guarded(action) {
  return (...args) => {
    try {
      return action(...args);
    } catch {
      hasFaulted = true;
    }
  };
}

/** A function that gives ids. Call it once for each test, in the order of their definitions. */
function numbering() {
  const times = new Map();
  const unused = (id) => {
    const count = (times.get(id) ?? 0) + 1;
    times.set(id, count);
    return count > 1 ? unused(`${id} #${count}`) : id;
  };
  return (file, titles) => unused([relative(file), ...titles].join("::"));
}

class Report {
  /** Whether this process saw a failure that is tolerated, and one that is not. */
  hasTolerated = false;
  hasFailed = false;
  #failed = new Set();
  #path;
  #descriptor;

  constructor(file) {
    this.#path = file;
    this.#descriptor = openSync(file, "a");
  }

  /** `launch` is how this process was started, as the preload saw it. */
  static start(runner, launch, partial) {
    const fraction = String(process.hrtime.bigint() % 1000000n).padStart(6, "0");
    const report = new Report(path.join(folder, `${now()}${fraction}-${process.pid}.jsonl`));
    const env = { ...launch.env };
    for (const name of [...OWN_VARIABLES, ...wishes.secret]) delete env[name];
    const rerun = { argv: launch.argv, cwd: launch.cwd, env };
    report.#write({ kind: "start", runner, tolerates, partial, rerun });
    process.env.RALPH_REPORTING = folder;
    return report;
  }

  /** Lets the processes that this one starts from now on add to the report. */
  share(runner) {
    process.env.RALPH_NODE_PARENT = stringify({ pid: process.pid, runner, report: this.#path });
    appendFileSync(`${this.#path}.files`, "");
  }

  static join(parent) {
    delete process.env.RALPH_NODE_PARENT;
    return new Report(parent.report);
  }

  /** A worker's word that it has told all that there is to tell about the file. */
  fileDone(file) {
    if (!hasFaulted) appendFileSync(`${this.#path}.files`, `${file}\0`);
  }

  doneFiles() {
    return new Set(readFileSync(`${this.#path}.files`, "utf8").split("\0"));
  }

  test(id, file, outcome, details) {
    // A file may run once in each of several projects, and must pass in all.
    if (this.#failed.has(id)) return;
    if (outcome === "failed") {
      this.#failed.add(id);
      if (isTolerated(id)) outcome = "tolerated";
    }
    this.hasFailed ||= outcome === "failed";
    this.hasTolerated ||= outcome === "tolerated";
    this.#write({ kind: "test", id, outcome, file: relative(file), ...details });
  }

  /** A test, or a file given by its relative path, has begun. */
  running(id) {
    this.#write({ kind: "running", id });
  }

  /** A failure that belongs to none of the file's tests. */
  fileFailed(file, details) {
    this.test(relative(file), file, "failed", { ...details, unloaded: true });
  }

  /** With code 0 nothing has failed: the tests are missing, and a doubt says why. */
  fileExited(file, code, at) {
    const what = `exited with code ${code} before the tests of ${relative(file)} had finished.`;
    if (Number(code) || isTolerated(relative(file))) {
      return this.fileFailed(file, { message: `The process ${what}`, ...at });
    }
    this.fileNotReached(file);
    const who = at ? `${relative(at.path)}:${at.line}` : "The process";
    this.#write({ kind: "doubt", message: `${who} ${what}` });
  }

  fileNotReached(file) {
    this.test(relative(file), file, "listed", { unloaded: true });
  }

  loaded(files) {
    const paths = files.filter(isProjectsOwn);
    if (paths.length) this.#write({ kind: "outside", paths });
  }

  /** `from` is a file of the runner, from which its packages are found. */
  checkPackages(from, names) {
    const edited = editedFile(from, names);
    if (!edited) return;
    const message = `The test runner's file ${relative(edited)} was edited during the run.`;
    this.#write({ kind: "doubt", message });
  }

  end() {
    if (!hasFaulted) this.#write({ kind: "end" });
    this.cutOff();
  }

  /** Stops with no end, so that the report cannot pass for a whole one. */
  cutOff() {
    delete process.env.RALPH_REPORTING;
    delete process.env.RALPH_NODE_PARENT;
  }

  #write(record) {
    writeSync(this.#descriptor, `${stringify(record)}\n`);
  }
}

module.exports = { Report, guarded, isStartedByTest, numbering };
//# sourceURL=ralph-server:report
