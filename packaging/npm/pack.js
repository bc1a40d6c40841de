#!/usr/bin/env node
// Makes the npm tarballs: one for each binary, and the main package, which depends on those as options.
//
//   packaging/npm/pack.js OUT_FOLDER PLATFORM=BINARY...    such as linux-x64=target/release/donegate
"use strict";

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const ROOT = path.resolve(__dirname, "../..");
const BUILD = /^(linux|darwin)-(x64|arm64)=(.+)$/;

/** @returns {{version: string, description: string, license: string, keywords: string[]}} */
function readCrate() {
  const json = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { cwd: ROOT, encoding: "utf8" });
  const { version, description, license, keywords } = JSON.parse(json).packages[0];
  return { version, description, license, keywords };
}

/**
 * @param {string} out
 * @param {object} manifest
 * @param {string} program
 * @param {string} name The program's name in the package.
 */
function pack(out, manifest, program, name) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "donegate-npm-"));
  try {
    for (const file of ["README.md", "LICENSE-APACHE", "LICENSE-MIT"]) {
      fs.copyFileSync(path.join(ROOT, file), path.join(folder, file));
    }
    fs.copyFileSync(program, path.join(folder, name));
    fs.chmodSync(path.join(folder, name), 0o755);
    fs.writeFileSync(path.join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", path.resolve(out)], {
      cwd: folder,
      stdio: "inherit",
    });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** @returns {never} */
function usage() {
  console.error("usage: pack.js OUT_FOLDER PLATFORM=BINARY...");
  console.error("PLATFORM is linux-x64, linux-arm64, darwin-x64 or darwin-arm64, and BINARY must exist");
  process.exit(2);
}

const [out, ...given] = process.argv.slice(2);
const builds = given.map((argument) => {
  const [, system, cpu, binary] = BUILD.exec(argument) ?? usage();
  return fs.existsSync(binary) ? { name: `donegate-${system}-${cpu}`, system, cpu, binary } : usage();
});
if (builds.length === 0) usage();

const crate = readCrate();
fs.mkdirSync(out, { recursive: true });
for (const { name, system, cpu, binary } of builds) {
  // Yarn's Plug'n'Play would leave the binary in a zip file, where it cannot run.
  pack(out, { name, ...crate, os: [system], cpu: [cpu], preferUnplugged: true }, binary, "donegate");
}
const optionalDependencies = Object.fromEntries(builds.map(({ name }) => [name, crate.version]));
const main = { name: "donegate", ...crate, bin: "donegate.js", engines: { node: ">=26" }, optionalDependencies };
pack(out, main, path.join(__dirname, "donegate.js"), "donegate.js");
