// Fills each section of the page from the JSON that `hutch inspect --format json` also prints.

const report = JSON.parse(byId("data").textContent);
const blobSize = (role) => report.blobs.find((blob) => blob.role === role).size;
const withRole = (role) => report.files.filter((file) => file.roles.includes(role));
const verdict = (isGood, text) => element("span", { className: isGood ? "good" : "bad" }, text);

const column = (title, key, style) => ({ title, value: (row) => row[key], style });
const listColumn = (title, key) => ({ title, value: (row) => row[key].join(", ") });
const sizeColumn = { ...column("Size", "size", "number"), show: size };
const digestColumn = { ...column("SHA-256", "digest", "short"), show: (text) => text.slice(7, 19) };
const pathColumn = {
  title: "Path",
  value: (file) => (file.target ? `${file.path} \u2192 ${file.target}` : file.path),
  style: "code",
};

function originOf(file) {
  const part = report.parts[file.part];
  if (!part) return "not in the inventory";
  return part.kind === "package" ? part.name : `${part.kind}: ${part.name}`;
}

function showSummary() {
  const { grants } = report.plan;
  const hasNetwork = grants.some((grant) => grant.kind === "egress" || grant.kind === "listen");
  const isAccounted = report.discrepancies.length === 0;
  const cards = [
    ["Signatures", verdict(report.trusted, report.trusted ? "Trusted" : "Refused")],
    ["Grants", `${grants.length || "None"}${hasNetwork ? ", network" : ""}`],
    ["Shells", withRole("shell").length || "None"],
    ["Root", size(blobSize("root"))],
    ["Kernel", count(report.kernel.options_on, "option")],
    ["Inventory", verdict(isAccounted, isAccounted ? "Matches" : "Wrong")],
  ];
  byId("name").append(report.name);
  byId("digest").append(report.digest);
  for (const [term, value] of cards) {
    byId("summary").append(element("div", {}, element("dt", {}, term), element("dd", {}, value)));
  }
  if (!isAccounted) {
    const columns = [{ title: "Finding", value: String, style: "code" }];
    byId("discrepancies").append(searchableTable(columns, report.discrepancies, "finding"));
    byId("discrepancies").hidden = false;
  }
}

function showReach() {
  const { plan, in_words: words } = report;
  const bandsOf = (grant) =>
    plan.bands
      .map((band, index) => ({ ...band, label: index ? band.name : `${band.name} (default)` }))
      .filter((band) => band.grants.includes(grant.name))
      .map((band) => band.label);
  const columns = [
    column("Grant", "name"),
    column("Kind", "kind"),
    { title: "The guest", value: (grant) => words.grants[grant.name] },
    ...(plan.bands.length ? [{ title: "Bands", value: (grant) => listed(bandsOf(grant)) }] : []),
  ];
  byId("reach").append(
    facts([
      ["Command", code(words.command)],
      ...(words.executor ? [["Executor", words.executor]] : []),
      ["Arguments", plan.arguments ? "a launch may add more" : "fixed"],
      ["Folder", code(plan.workdir)],
      ...(plan.writable ? [["Writable", code(plan.writable.join(" "))]] : []),
      ...plan.env.map((entry, index) => [index ? "" : "Environment", code(entry)]),
      ["Limits", listed(Object.entries(words.limits).map((pair) => pair.join(" ")))],
    ]),
    plan.grants.length
      ? plainTable(columns, plan.grants)
      : element("p", {}, "It has no grant: only stdin, stdout and stderr. It reaches no network and no host file, and keeps nothing."),
  );
}

function showTrust() {
  const columns = [
    column("Key", "key_id", "short"),
    { title: "Says", value: (signature) => signature.claim ?? signature.fault },
    column("Standing", "standing"),
    column("Public key", "key", "code"),
  ];
  const sentence = report.trusted
    ? `The host that made this page trusts it: it has the signature of ${report.rule}.`
    : `The host that made this page refuses it: ${report.reason}.`;
  byId("trust").append(
    element("p", {}, verdict(report.trusted, sentence)),
    report.signatures.length ? plainTable(columns, report.signatures) : note("Nobody has signed it."),
  );
}

function showFiles() {
  const columns = [
    pathColumn,
    sizeColumn,
    column("Mode", "mode", "short"),
    { title: "Origin", value: originOf },
    listColumn("Roles", "roles"),
    digestColumn,
  ];
  byId("files").append(searchableTable(columns, report.files, "file"));
}

function findFile(file) {
  if (!file) return byId("kernel").scrollIntoView();
  const search = byId("files").querySelector("input");
  search.value = file.path;
  search.dispatchEvent(new Event("input"));
  byId("files").scrollIntoView();
}

function showMap(isByPart) {
  const items = report.files.map((file) => {
    const names = file.path.split("/").slice(1);
    return { file, size: file.size, names: isByPart ? [originOf(file), ...names] : names };
  });
  if (isByPart) items.push({ size: blobSize("kernel"), names: ["the kernel"] });
  byId("by-part").ariaPressed = isByPart;
  byId("by-folder").ariaPressed = !isByPart;
  drawMap([{ ...groupItems(isByPart ? "All" : "/", items), keepsNames: isByPart }], findFile);
}

// libc6 alone names some fifty licences.
function foldedList(text) {
  const items = text.split(", ");
  return items.length > 2 ? folded(count(items.length, "licence"), text) : text;
}

function showParts() {
  const columns = [
    column("Name", "name"),
    column("Kind", "kind"),
    column("Version", "version"),
    sizeColumn,
    { ...column("Files", "files", "number"), show: number },
    { title: "Pulled in by", value: (part) => part.needed_by ?? (part.kind === "package" ? "the spec" : "") },
    { ...listColumn("Licences", "licences"), show: foldedList },
  ];
  const largestFirst = [...report.parts].sort((a, b) => b.size - a.size);
  byId("parts").append(searchableTable(columns, largestFirst, "origin"));
}

function folded(title, content) {
  return element("details", {}, element("summary", {}, title), content);
}

function showKernel() {
  const { kernel } = report;
  const optionColumn = { title: "Option", value: String, style: "code" };
  byId("kernel").append(
    facts([
      ["Linux", `${kernel.release}, profile ${kernel.profile}, ${size(blobSize("kernel"))}`],
      ["Compiled", `${count(kernel.source_lines, "line")} in ${count(kernel.source_files, "file")}`],
      ["Features", listed(kernel.features)],
      ["Patches", listed(kernel.patches)],
    ]),
    plainTable([column("Device", "name"), column("Purpose", "purpose")], report.devices),
    folded("Kernel options", searchableTable([optionColumn], kernel.options, "option")),
  );
}

function showSource() {
  const place = { title: "Its content is in", value: (file) => file.in_root ?? "the source blob" };
  const localColumns = [pathColumn, sizeColumn, place, digestColumn];
  const toolColumns = [column("Name", "name"), column("Version", "version"), listColumn("Steps", "steps"), digestColumn];
  byId("source").append(
    plainTable([column("Blob", "role"), sizeColumn, column("Digest", "digest", "code")], report.blobs),
    facts([["Kit", code(report.kit)]]),
    element("h3", {}, "Local files"),
    note("Whoever has the image can read its spec, its lock and these files."),
    searchableTable(localColumns, report.local_files, "local file"),
    folded("Toolchain: used to build it, and not in it", searchableTable(toolColumns, report.toolchain, "tool")),
  );
}

showSummary();
showReach();
showTrust();
showFiles();
showParts();
showKernel();
showSource();
showMap(true);
byId("by-part").onclick = () => showMap(true);
byId("by-folder").onclick = () => showMap(false);
