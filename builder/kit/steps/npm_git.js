// Makes a package's tarball of a git commit's files, and runs none of its code.
"use strict";
const { execFileSync } = require("child_process");
const fs = require("fs");

function refuse(problem) {
  const remedy = "run `npm pack` in its repository, and depend on that tarball";
  fs.writeFileSync("/out/refusal", `${problem}\n${remedy}\n`);
  process.exit(0);
}

// The files that a package says that it has: all the paths in `main`, `bin` and `exports`.
function entryPoints(value) {
  if (typeof value === "string") return value.includes("*") ? [] : [value];
  return Object.values(value ?? {}).flatMap(entryPoints);
}

function exists(top, file) {
  return ["", ".js", ".json", ".node"].some((ending) => fs.existsSync(`${top}/${file}${ending}`));
}

exports.packCommit = (archive, folder) => {
  const scratch = fs.mkdtempSync("/build/commit-");
  const top = `${scratch}/package`;
  fs.mkdirSync(top);
  execFileSync("tar", ["-xf", archive, "-C", top]);
  if (!fs.existsSync(`${top}/package.json`)) refuse(`the commit of ${folder} has no package.json`);

  // npm would run `prepare`, with development dependencies that no lock pins.
  const original = fs.readFileSync(`${top}/package.json`, "utf8");
  const { scripts, ...manifest } = JSON.parse(original.replace(/^\uFEFF/, ""));
  const main = manifest.main ?? (manifest.exports || manifest.bin ? undefined : "index.js");
  const absent = entryPoints([main, manifest.bin, manifest.exports]).find((f) => !exists(top, f));
  if (scripts?.prepare && absent)
    refuse(`${folder} comes from git, and only its \`prepare\` script would make ${absent}`);

  // Some versions of npm run that script even when they are told to run none.
  fs.rmSync(`${top}/.npmrc`, { force: true });
  fs.writeFileSync(`${top}/package.json`, JSON.stringify(manifest));
  const options = { cwd: top, maxBuffer: Infinity };
  const [{ files }] = JSON.parse(execFileSync("npm", ["pack", "--dry-run", "--json"], options));
  fs.writeFileSync(`${top}/package.json`, original);
  const input = files.map((file) => `package/${file.path}\0`).join("");
  execFileSync("tar", ["-czf", "package.tgz", "--null", "-T", "-"], { cwd: scratch, input });
  return `${scratch}/package.tgz`;
};
