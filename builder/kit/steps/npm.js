// Runs `npm ci` on locks that point at the tarballs in /in instead of a registry: once for the
// project, and once for each workspace that has packages of its own. hutch links the workspaces.
"use strict";
const { execFileSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const { packCommit } = require("./npm_git.js");

const read = (file) => JSON.parse(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
const { packages } = read("/in/package-lock.json");
const tarballs = read("/in/tarballs.json");

const isPackage = (folder) => /(^|\/)node_modules\//.test(folder);
const topOf = (folder) => folder.slice(0, folder.search(/(?<=^|\/)node_modules\//));

// The folder that `require(name)` would reach from a package's folder.
function resolve(folder, name) {
  for (let at = folder || "."; ; at = path.dirname(at)) {
    const candidate = path.join(at, "node_modules", name);
    if (candidate in packages) return candidate;
    if (at === path.dirname(at)) return undefined;
  }
}

// Those of its dependencies that are to be installed, each as its name and its folder.
function dependenciesOf(folder) {
  const kinds = ["dependencies", "optionalDependencies", "peerDependencies"];
  if (!isPackage(folder)) kinds.push("devDependencies");
  return kinds
    .flatMap((kind) => Object.keys(packages[folder][kind] ?? {}))
    .map((name) => [name, resolve(folder, name)])
    .filter(([, found]) => found in tarballs || packages[found]?.inBundle);
}

// What only a package for another platform needs is left out, as by npm itself.
const reached = new Set(
  Object.keys(packages).filter((folder) => !isPackage(folder) && !packages[folder].extraneous),
);
for (const folder of reached) dependenciesOf(folder).forEach(([, found]) => reached.add(found));

// The lock has decided every version, with overrides and peer rules that npm would otherwise need
// package.json and .npmrc to agree with. So each dependency accepts whatever is laid out for it.
function offlineEntry(folder, top) {
  const entry = packages[folder];
  const isCommit = tarballs[folder]?.endsWith(".tar");
  const file = tarballs[folder] && `/in/${tarballs[folder]}`;
  const near = dependenciesOf(folder).filter(([, found]) => topOf(found) === top);
  return {
    name: entry.name,
    version: entry.version,
    resolved: file && `file:${isCommit ? packCommit(file, folder) : file}`,
    integrity: isCommit ? undefined : entry.integrity,
    inBundle: entry.inBundle,
    bundleDependencies: entry.bundleDependencies,
    bin: entry.bin,
    dependencies: Object.fromEntries(near.map(([name]) => [name, "*"])),
  };
}

function install(top, folders) {
  const offline = { "": { dependencies: {} } };
  for (const folder of folders) {
    const inner = folder.slice(top.length);
    const name = inner.slice("node_modules/".length);
    offline[inner] = offlineEntry(folder, top);
    if (!isPackage(name)) offline[""].dependencies[name] = "*";
  }
  const cwd = fs.mkdtempSync("/build/project-");
  const lock = { lockfileVersion: 3, packages: offline };
  fs.writeFileSync(`${cwd}/package.json`, JSON.stringify(offline[""]));
  fs.writeFileSync(`${cwd}/package-lock.json`, JSON.stringify(lock));
  execFileSync("npm", ["ci"], { cwd, stdio: "inherit" });

  // This record of the installation names the paths of the build.
  fs.rmSync(`${cwd}/node_modules/.package-lock.json`, { force: true });
  fs.mkdirSync(`/out/${top}`, { recursive: true });
  execFileSync("mv", [`${cwd}/node_modules`, `/out/${top}`], { stdio: "inherit" });
}

const byTop = new Map();
for (const folder of [...reached].filter(isPackage).sort()) {
  if (!byTop.has(topOf(folder))) byTop.set(topOf(folder), []);
  byTop.get(topOf(folder)).push(folder);
}
byTop.forEach((folders, top) => install(top, folders));
