// An error as a short message and a place in the user's files.
"use strict";

const path = require("path");
const { fileURLToPath } = require("url");
const { inspect } = require("util");
const { isInside, isLibrary, workdir } = require("./wishes.cjs");

const MESSAGE_CHARS = 1000;
const FRAME = /^\s*at (?:.*? \(|async )?(.+?):(\d+):\d+\)?(?: \{)?$/;
// Node puts this line above the stack of a syntax error.
const HEADING = /^((?:file:|\/|[A-Za-z]:\\).+?):(\d+)$/;

const plain = (text) => String(text).replace(/\x1b\[[\d;]*m/g, "");

/** The frames of a stack that are in the user's files, innermost first. */
function places(stack) {
  return plain(stack)
    .split("\n")
    .map((line, index) => FRAME.exec(line) ?? (index === 0 ? HEADING.exec(line) : null))
    .filter((frame) => frame && !/^(?:node:|internal\/|ralph-server:)|<anonymous>/.test(frame[1]))
    .map(([, file, line]) => ({
      path: file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file),
      line: Number(line),
    }))
    .filter((at) => isInside(at.path, workdir) && !isLibrary(path.relative(workdir, at.path)));
}

function summary(error) {
  if (typeof error?.message !== "string") return typeof error === "string" ? error : inspect(error);
  const named = error.name && !/^(?:Assertion)?Error$/.test(error.name);
  const message = plain(named ? `${error.name}: ${error.message}` : error.message).trim();
  // Node's own wording holds both values.
  if (error.generatedMessage || error.showDiff === false) return message;
  if (error.expected === undefined && error.actual === undefined) return message;
  const values = [error.expected, error.actual].map((value) =>
    typeof value === "string" ? value : inspect(value, { breakLength: Infinity, depth: 4 }),
  );
  if (error.operator === "==" && error.expected === true) return message;
  if (values.every((value) => message.includes(value))) return message;
  const [expected, actual] = values.map((value) => value.replace(/\n\s*/g, " ").slice(0, 300));
  return `${message.slice(0, 300)}\nExpected: ${expected}\nActual: ${actual}`;
}

function failure(error, prefix = "") {
  const message = (prefix + summary(error)).replace(/\n\s*\n/g, "\n").slice(0, MESSAGE_CHARS);
  return { message, ...places(error?.stack ?? "")[0] };
}

/** In a listener for "exit": the user's calls that led to it, innermost first. */
function exitCallers() {
  Error.stackTraceLimit = 50;
  return places(new Error().stack);
}

module.exports = { exitCallers, failure, places, plain };
//# sourceURL=ralph-server:failure
