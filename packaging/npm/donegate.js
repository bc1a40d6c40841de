#!/usr/bin/env node
// Starts the native binary of this platform's package. Hooks do not come through here: `donegate init` points them at
// the binary itself, because Node's start-up would be paid on every tool call.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const UNVERIFIED = 3;
const platformPackage = `donegate-${process.platform}-${process.arch}`;

/**
 * @param {string} cause
 * @returns {never}
 */
function fail(cause) {
  console.error(`error: ${cause}`);
  console.error("hint: install again with optional dependencies. There are builds for Linux and macOS, x64 and arm64");
  process.exit(UNVERIFIED);
}

/** @returns {string} */
function findBinary() {
  try {
    return require.resolve(`${platformPackage}/donegate`);
  } catch {
    return fail(`the package ${platformPackage}, which holds the binary, is not installed`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
// The binary must get the chance to stop the checks that it started.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`cannot start the binary: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
