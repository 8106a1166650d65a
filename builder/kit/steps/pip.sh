# shellcheck shell=sh
# Installs the wheels in /in/wheels that /in/requirements.txt asks for, beneath /out.

# pip loads the machine's certificates as it starts, even with no index, and a toolchain has no
# bundle of them. Any one will do.
start='
import glob, sys
from pip._vendor import certifi
certifi.where = lambda: min(glob.glob("/usr/share/ca-certificates/*/*.crt"))
from pip._internal.cli.main import main
sys.exit(main())'

# Bytecode is made later, for the whole root at once. The file has settled every version, perhaps
# with overrides that contradict the wheels' own wishes.
python3 -B -c "$start" install --isolated --no-index --find-links /in/wheels --only-binary :all: \
    --require-hashes --requirement /in/requirements.txt --root /out --ignore-installed \
    --no-compile --no-cache-dir --no-warn-script-location --disable-pip-version-check --no-deps

# Those wishes that are not met go into /out/unmet, for hutch to judge and to remove. A line has the
# project that asks, the one that it asks for, the versions that would do and the one installed.
python3 -B - <<'SCRIPT'
import glob
import re
from importlib.metadata import distributions

from pip._vendor.packaging.requirements import InvalidRequirement, Requirement
from pip._vendor.packaging.utils import canonicalize_name as normal

folders = glob.glob("/out/usr/local/lib/python3*/dist-packages")
installed = {normal(each.name): each for each in distributions(path=folders)}
pending = [(name, "") for name in installed]
for line in open("/in/requirements.txt"):
    asked = Requirement(re.split(" --hash", line)[0])
    if not asked.marker or asked.marker.evaluate():
        pending += [(normal(asked.name), extra) for extra in asked.extras]

seen, unmet = set(), set()
while pending:
    name, extra = step = pending.pop()
    if step in seen or name not in installed:
        continue
    seen.add(step)
    for text in installed[name].requires or []:
        try:
            wish = Requirement(text)
        except InvalidRequirement:
            continue
        if wish.marker and not wish.marker.evaluate({"extra": extra}):
            continue
        other = installed.get(normal(wish.name))
        pending += [(normal(wish.name), each) for each in wish.extras]
        if not other or not wish.specifier.contains(other.version, prereleases=True):
            found = other.version if other else "none"
            unmet.add(f"{name} {normal(wish.name)} {str(wish.specifier) or 'any'} {found}\n")
if unmet:
    with open("/out/unmet", "w") as report:
        report.writelines(sorted(unmet))
SCRIPT
