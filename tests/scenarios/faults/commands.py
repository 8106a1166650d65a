"""Every command that writes. The trials say what is done to each; disk.py sets the variables."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import peers


@dataclass
class Command:
    name: str
    run: str
    setup: str = ""
    whole: str = ""  # succeeds wherever the command was stopped
    done: str = ""  # succeeds once the command has
    promised: str = ""  # succeeds after a power cut, once the command has called `reported`
    varies: tuple = ()  # the files that differ each time
    done_already: str = ""  # what a repeat may say, since the first try did all
    statuses: tuple = (2,)  # of a failure
    or_says: str = ""  # "|PATTERN", where another program words the failure
    since: str = ""  # the writes before the first that holds this are another row's
    sample: int | None = None  # how many of its writes the regular suite takes; None for all
    peers: Callable = nullcontext


FUNCTIONS = """
own_keys() { mkdir -p ../config/hutch && cp -a "$FIXTURE_KEYS" ../config/hutch; }
sample_image() { cp -r "$SAMPLES/image-1" "$1" && chmod -R u+w "$1"; }

# A cache of the disk's own, which has links in place of what takes long to make.
linked_cache() {
    local shared=$SHARED_CACHE/hutch own=../cache/hutch
    mkdir -p $own/build/steps $own/store/sha256
    ln -s "$shared"/build/{packs,toolchains} $own/build
    ln -s "$shared"/build/steps/{kernel,init}-*[0-9a-f] $own/build/steps
    grep -oE '[0-9a-f]{64}' hutch.lock | sort -u | sed "s|^|$shared/store/sha256/|" |
        xargs ln -s -t $own/store/sha256
}
locked_spec() {
    small-spec 'files: [{from: data, to: /data}]' && seq 3000 >data
    XDG_CACHE_HOME=$SHARED_CACHE hutch build --unsigned -o "$FIXTURES/aside/small.hutch"
    linked_cache
}
audit() { XDG_CACHE_HOME=$AUDITOR_CACHE hutch verify --rebuild "$@"; }
guest() { hutch run --emulate "$FIXTURES/data.hutch" "$@"; }

# Whoever follows the syncs takes this one for a mark.
reported() { sync "$TMPDIR"; }

# Starts a guest that waits for a line. `finish` sends that, and waits for the run.
start() {
    coproc guest --name job "$@" -- sh -c 'echo ready; read line'
    job=$COPROC_PID; read -u ${COPROC[0]}
}
finish() { echo >&${COPROC[1]}; wait $job; }
logged() { cat ../state/hutch/audit/*.job.jsonl | grep "\\"event\\":\\"$1\\""; }
"""

KEYS = ("*.key", "*.pub")
POLICY = (
    'install -D -m 644 "$SAMPLES/policy-1.json" ../config/hutch/policy.json; hutch key new -o a'
)
ARCHIVE = 'install -m 644 "$SAMPLES/archive-1.tar.zst" a.tar.zst'
OWNED_VOLUME = """mkdir -p ../state/hutch/volumes; cd ../state/hutch/volumes
zstd -d "$SAMPLES/volume-1.zst" -o old.v1.disk; cp old.v1.disk other.v1.disk
cp "$SAMPLES/volume-owner-1.json" old.owner.json"""
CHANGES = """git init -q -b main top; cd top; mkdir gone swapped
for file in edited gone/file swapped/file tool; do echo old >$file; done; git add .
git -c user.name=a -c user.email=a@example.org commit -qm one
install -D "$SAMPLES/changes-1/sample.changes-1" -t ../../state/hutch/changes
jq --arg commit $(git rev-parse HEAD) '.folder = env.PWD | .survey.checkouts[0].commit = $commit' \\
    "$SAMPLES/changes-1/sample.changes.json" >../../state/hutch/changes/sample.changes.json"""
PUSHED = 'hutch push "$SAMPLES/image-1" "$REGISTRY/sample:1"'

WITHOUT_BUILDS = [
    Command("init", "hutch init", done="hutch lint", done_already="exists already"),
    Command(
        "init a folder", "hutch init new", done="hutch lint new", done_already="exists already"
    ),
    Command(
        "lint --fix",
        "hutch lint --fix",
        setup="small-spec 'pakages: jq' 'command: [/usr/bin/jq]'",
        done="grep -x 'packages: .jq.' hutch.yaml",
    ),
    Command("key new", "hutch key new", done="hutch key show", varies=KEYS, done_already="exists"),
    Command(
        "key new -o",
        "hutch key new -o release.key",
        done="hutch key show release.pub",
        varies=KEYS,
        done_already="exists",
    ),
    Command("key show --jwks", "hutch key show --jwks", varies=KEYS),
    Command("trust add, the first", 'hutch trust add "$SAMPLES/builder.pub"'),
    Command("trust add", "hutch trust add a.pub", POLICY),
    Command(
        "trust remove",
        "hutch trust remove a.pub",
        f"{POLICY}; hutch trust add a.pub",
        done_already="no key, range or amended image in the policy",
    ),
    Command("trust revoke", "hutch trust revoke a.pub", f"{POLICY}; hutch trust add a.pub"),
    Command("trust require", "hutch trust require 3", POLICY),
    Command("trust private", "hutch trust private 192.168.7.0/24", POLICY),
    Command("sign", "hutch sign image", "hutch key new; sample_image image"),
    Command("sign an archive", "hutch sign a.tar.zst", f"hutch key new; {ARCHIVE}", sample=20),
    Command("export archive", 'hutch export "$SAMPLES/image-1" --as archive -o a.tar.zst'),
    Command(
        "export over an archive",
        "hutch export image --as archive -o a.tar.zst",
        f"sample_image image; hutch sign image; {ARCHIVE}",
    ),
    Command(
        "export bundle",
        'hutch export "$SAMPLES/image-1" --as bundle -o bundle',
        done_already="exists",
        sample=20,
    ),
    Command("export container", 'hutch export "$SAMPLES/image-1" --as container -o c', sample=12),
    Command(
        "pull", 'hutch pull "$REGISTRY/sample:1" -o a', PUSHED, sample=12, peers=peers.registry
    ),
    Command(
        "pull over an image",
        'hutch pull "$REGISTRY/sample:1" -o a',
        f"{PUSHED}; sample_image a; blob a source notes",
        sample=12,
        peers=peers.registry,
    ),
    Command(
        "gc",
        "hutch gc --unused 0s --inputs",
        setup="mkdir -p ../cache/hutch/{unpacked,build/steps/old.work,store/partial}\n"
        "sample_image ../cache/hutch/unpacked/image; cp notes ../cache/hutch/store/partial\n"
        f"{POLICY}; hutch key new",
        whole='cd ../cache/hutch/unpacked; [ ! -e image ] || diff -r "$SAMPLES/image-1" image',
        done='[ -z "$(find ../cache -type f -size +0)" ]',
        sample=12,
    ),
    Command(
        "volume remove",
        "hutch volume remove old",
        setup=OWNED_VOLUME,
        whole="cd ../state/hutch/volumes; [ ! -e old.v1.disk ] || [ -e old.owner.json ]",
        done_already="there is no volume",
    ),
    Command(
        "volume clone",
        "hutch volume clone old new",
        setup=OWNED_VOLUME,
        whole="cd ../state/hutch/volumes; [ ! -e new.v1.disk ] || [ -e new.owner.json ]",
        done="cd ../state/hutch/volumes; cmp old.v1.disk new.v1.disk",
        done_already="exists already",
        sample=6,
    ),
    Command("volume share", "hutch volume share old", setup=OWNED_VOLUME),
    Command(
        "apply",
        "hutch apply sample",
        CHANGES,
        done='cd top; [ "$(cat link swapped new/deep/file | xargs)" = "new new new" ]\n'
        "[ -x tool ] && [ ! -e gone ]",
    ),
    Command(
        "apply --branch",
        "hutch apply sample --branch agent",
        CHANGES,
        whole="git -C top fsck --no-dangling",
        done="git -C top show agent:new/deep/file | grep -x new; git -C top fsck --strict",
        varies=("work/top/.git/objects/*", "work/top/.git/logs/*", "*.lock"),
        sample=12,
    ),
    Command("discard", "hutch discard sample", CHANGES, done_already="has left changes"),
]

ROOT_DISK = "|the root disk"  # mkfs.erofs does not report every write that fails
BUILT = "locked_spec; hutch build -o image"
BUILDS = [
    Command(
        "lock",
        "hutch lock",
        setup='locked_spec; small-spec "files: [{url: \\"$WEB/data\\", to: /data}]"',
        done='[ -n "$(find ../cache/hutch/store/sha256 -type f -size 100)" ]',
        sample=4,
        peers=peers.web,
    ),
    Command(
        "lock from git",
        "hutch lock",
        setup="locked_spec; git init -q -b main library; cp data library; git -C library add data\n"
        "git -C library -c user.name=a -c user.email=a@example.org commit -qm one\n"
        "small-spec 'files: [{git: ./library, ref: main, to: /library}]'",
        done="hutch gc; [ -z $(ls ../cache/hutch/store/partial) ]",
        or_says="|git says: .*(write|create|set)",
        sample=2,
    ),
    Command(
        "build, the first",
        "hutch build --locked --offline -o image",
        "locked_spec",
        done="hutch verify image",
        varies=(*KEYS, "work/image/*"),
        or_says=ROOT_DISK,
        sample=6,
    ),
    Command(
        "build over an image",
        "hutch build --locked --offline -o image",
        f"{BUILT}; echo more >>data",
        whole="hutch verify image",
        or_says=ROOT_DISK,
        sample=6,
    ),
    Command(
        "build over a damaged image",
        "hutch build --locked --offline -o image",
        f"{BUILT}; rm image/oci-layout; kernel=$(blob image kernel); touch -r $kernel notes\n"
        "printf X | dd of=$kernel conv=notrunc; touch -r notes $kernel",
        done="hutch verify image",
        since="/work/",
        sample=2,
    ),
    Command("extract", "hutch extract image out", BUILT, done_already="is not empty", sample=3),
    Command(
        "export sources",
        "XDG_CACHE_HOME=$SHARED_CACHE hutch export image --as sources -o sources.tar",
        BUILT,
        sample=2,
    ),
    Command(
        "a rebuild that differs",
        "audit image || { status=$?; [ $status = 1 ] || exit $status; }",
        f"{BUILT}; cp $(blob image kernel) kernel; echo >>kernel; blob image kernel kernel\n"
        "hutch sign image",
        done="grep 'is blocked' <(hutch verify image 2>&1)",
        sample=2,
    ),
    Command(
        "a rebuild that matches",
        "audit image --spec . --sign",
        setup=f"{BUILT}; name=$(basename $(blob image manifest))\n"
        'install -D "$SAMPLES/mismatch-1.json" ../state/hutch/mismatches/$name.json',
        done="hutch verify image | grep rebuilt",
        sample=2,
    ),
]

RUN_FILES = (*KEYS, "state/*", "work/result.json")
WRITER = "seq 20000 >/out/long; echo short >/out/short"
KEEP = "--band keep --bind disk=kept"
RUNS = [
    Command(
        "run with outputs",
        f"guest --band write --bind out=out --overwrite --result result.json -- sh -c '{WRITER}'",
        setup="own_keys; mkdir out; echo earlier >out/long",
        done="seq 20000 | cmp - out/long; jq -e '.status == 0' result.json",
        varies=RUN_FILES,
        statuses=(125,),
        sample=4,
    ),
    Command(
        "run with a new volume",
        f"guest {KEEP} -- sh -c 'echo new >/disk/new && sync /disk/new'",
        setup="own_keys; guest --band read --without in -- true",
        done="debugfs -R 'cat new' ../state/hutch/volumes/kept.v1.disk | grep -x new",
        varies=RUN_FILES,
        statuses=(1, 125),
        or_says="|I/O error|could not write to a volume",
        sample=2,
    ),
    Command(
        "run with a workspace",
        """hutch run --emulate "$FIXTURES/coder.hutch" --bind repo=top --result result.json -- \\
            'seq 20000 >long'""",
        setup="own_keys; git init -q top; cp notes top; cd top; git add .\n"
        "git -c user.name=a -c user.email=a@example.org commit -qm one",
        done="hutch changes $(jq -r .run result.json) | grep -x +20000",
        varies=RUN_FILES,
        statuses=(1, 125),
        or_says="|I/O error|could not write to the workspace|mke2fs ended|git .* failed",
        since="/aside",
        sample=2,
    ),
    Command(
        "checkpoint and rollback",
        f"""coproc guest {KEEP} --name job -- sh -c 'echo ready; read line; grep old /disk/old'
        trap 'exec {{COPROC[1]}}>&-; wait' EXIT
        job=$COPROC_PID; read -u ${{COPROC[0]}} || {{ trap - EXIT; wait $job; }}
        test -e ready || : >ready
        id=$(hutch checkpoint job --keep); hutch rollback job $id
        trap - EXIT; echo >&${{COPROC[1]}}; wait $job""",
        setup=f"own_keys; guest {KEEP} -- sh -c 'echo old >/disk/old'",
        whole="debugfs -R 'cat old' ../state/hutch/volumes/kept.v1.disk | grep -x old",
        varies=(*RUN_FILES, "work/ready"),
        statuses=(1, 2, 125),
        or_says="|I/O error|could not write to a volume",
        since="/ready",
        sample=2,
    ),
    Command(
        "resume",
        "hutch resume $(cat id) --emulate --bind out=out --overwrite </dev/null",
        setup=f"""own_keys; mkdir out; echo earlier >out/long
        coproc guest --band write --bind out=out --name job -- sh -c 'echo; read line; {WRITER}'
        read -u ${{COPROC[0]}}; hutch checkpoint job --stop >id; wait""",
        whole="hutch checkpoint --list | grep -f id",
        done="seq 20000 | cmp - out/long",
        varies=RUN_FILES,
        statuses=(125,),
        sample=1,
    ),
    Command(
        "run an archive",
        "hutch run --emulate a.tar.zst --band read --without in -- true",
        setup='own_keys; hutch export "$FIXTURES/data.hutch" --as archive -o a.tar.zst\n'
        "guest --band read --without in -- true",
        varies=RUN_FILES,
        statuses=(125,),
        sample=1,
    ),
    Command(
        "trim",
        "hutch trim --emulate -- true",
        setup='own_keys; cp "$FIXTURES"/busybox.spec/hutch.* .\n'
        "XDG_CACHE_HOME=$SHARED_CACHE hutch trim --emulate -- true; linked_cache\n"
        'ln -s "$SHARED_CACHE"/hutch/build/steps/observer-*[0-9a-f] ../cache/hutch/build/steps',
        done="hutch gc; ! find ../cache -path '*trim*' -type f | grep .",
        varies=(*RUN_FILES, "tmp/hutch-trim-*"),
        or_says=ROOT_DISK,
        since="trim",
        sample=2,
    ),
]

# What only a power cut can take: folders, removals, and the record of a run that goes on.
WARM = "own_keys; guest --band write --bind out=out -- true"
MANY = "for n in $(seq 10 49); do echo $n >$n; done"
KEPT = "../state/hutch/checkpoints"
LASTING = [
    Command(
        "a run's start",
        "start --band write --bind out=out; reported; finish",
        setup=WARM,
        promised="logged start; logged bind",
        varies=RUN_FILES,
    ),
    Command(
        "revoke after a checkpoint",
        "start --band write --bind out=out; hutch checkpoint job --keep; hutch revoke job out\n"
        "reported; finish",
        setup=WARM,
        promised=f"logged revoke; ls {KEPT}/*.kept-1/revoked/out; hutch verify {KEPT}/*/image\n"
        "hutch checkpoint --list | grep kept",
        varies=RUN_FILES,
    ),
    Command(
        "checkpoint --remove",
        "hutch checkpoint --remove $(cat id)",
        setup="own_keys; start --band write --bind out=out; hutch checkpoint job --keep >id\n"
        "hutch revoke job out; finish",
        whole=f"! hutch checkpoint --list | grep kept || ls {KEPT}/*.kept-1/revoked/out",
        done_already="there is no checkpoint",
        varies=RUN_FILES,
    ),
    Command(
        "run with folders",
        "guest --band write --bind out=new/out --overwrite -- sh -c \\\n"
        "    'mkdir -p /out/empty /out/a/b; echo deep >/out/a/b/file; ln -s file /out/a/b/link'",
        setup=WARM,
        done="grep deep new/out/a/b/link; test -d new/out/empty",
        varies=RUN_FILES,
    ),
    Command(
        "run with many folders",
        "guest --band write --bind out=out -- sh -c 'cd /out; mkdir $(seq 20)'",
        setup=WARM,
        done="test -d out/20",
        varies=RUN_FILES,
    ),
    Command(
        "run with many files",
        f"guest --band write --bind out=out --overwrite -- sh -c 'cd /out; {MANY}'",
        setup=WARM,
        done="seq 10 49 | cmp - <(cat out/*)",
        varies=RUN_FILES,
    ),
    Command(
        "run that syncs nothing itself",
        f"guest {KEEP} -- sh -c 'echo new >/disk/new'",
        setup=f"own_keys; guest {KEEP} -- true",
        done="cp ../state/hutch/volumes/kept.v1.disk ../tmp/disk; e2fsck -p ../tmp/disk\n"
        "debugfs -R 'cat new' ../tmp/disk | grep -x new; rm ../tmp/disk",
        varies=RUN_FILES,
    ),
    Command(
        "a detached run",
        "id=$(guest --band write --bind out=out --detach -- seq 20000)\n"
        "flock --shared ../state/hutch/detached/$id true",
        setup=WARM,
        whole="for run in ../state/hutch/detached/*; do\n"
        "[ ! -s $run/status-1 ] || seq 20000 | cmp - $run/stdout; done",
        done="grep -x 0 ../state/hutch/detached/*/status-1",
        varies=RUN_FILES,
    ),
    Command(
        "apply many files",
        "hutch apply job",
        setup=f"""own_keys; mkdir top; cp notes top; hutch run --emulate "$FIXTURES/coder.hutch" \\
            --bind repo=top --name job -- 'rm notes; mkdir new; {MANY}; cp ?? new'""",
        done="seq 10 49 | cmp - <(cat top/new/*); [ ! -e top/notes ]",
    ),
]

ALL = WITHOUT_BUILDS + BUILDS + RUNS + LASTING
