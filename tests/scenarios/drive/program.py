"""Uses the installed Python library as a program would. It is given the size of its large file."""

import asyncio
import errno
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import hutch

MEET = "exec 3<>meeting; echo $0 >>met; read -r _ <&3; echo $0"
RELEASE = "until [ $(wc -l <met) = 20 ]; do sleep 1; done; seq 20 >meeting"
WAIT = "import os, time; os.mkdir('begun')\nwhile True: time.sleep(0.1)"


def raised(kind, action, *arguments, **options):
    try:
        action(*arguments, **options)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def until(box, line):
    box.exec(["sh", "-c", f"until {line}; do sleep 0.2; done"])


def plain(box):
    box.write("a/b.txt", "строка\n")
    assert box.eval("x = 6; print(open('a/b.txt').read(), end=''); x * 7").text == "строка\n42"
    assert (
        box.exec(["sh", "-c", "cat; echo $A $PWD"], stdin="in ", env={"A": "b"}, workdir="a").text
        == "in b /tmp/a\n"
    )
    mark = box.checkpoint()
    box.exec(["rm", "a/b.txt"])
    assert raised(hutch.FileError, box.read, "a/b.txt").errno == errno.ENOENT

    with ThreadPoolExecutor(20) as pool:
        pending = pool.submit(box.exec, ["sh", "-c", "mkdir begun; sleep 600"])
        until(box, "rmdir begun")
        box.rollback(mark)
        raised(hutch.RolledBackError, pending.result)
        assert box.read("a/b.txt") == "строка\n".encode()

        # None of these ends until all have begun.
        box.exec(["sh", "-c", "mkfifo meeting; >met"])
        answers = pool.map(lambda n: box.exec(["sh", "-c", MEET, str(n)]).text, range(20))
        box.exec(["sh", "-c", RELEASE])
        assert list(answers) == [f"{n}\n" for n in range(20)]

        pending = pool.submit(box.eval, WAIT)
        until(box, "rmdir begun")
        box.interrupt()
        assert raised(hutch.ProgramError, pending.result).result.status == 130

    raised(hutch.CallTimeout, box.eval, "while True: pass", timeout=1)
    assert "ZeroDivisionError" in str(raised(hutch.ProgramError, box.eval, "x / 0"))
    assert box.eval("x").value == "6"
    assert box.exec(["false"], check=False).status == 1
    heard = threading.Event()
    raised(
        hutch.CallTimeout,
        box.exec,
        ["sh", "-c", "echo a; sleep 600"],
        timeout=3,
        on_stdout=lambda _: heard.set(),
    )
    assert heard.is_set()

    large = os.urandom(int(sys.argv[1]))
    box.write("large", large)
    assert box.read("large") == large
    assert raised(hutch.FileError, box.write, "/usr/large", large).errno == errno.EROFS


async def awaited():
    async with hutch.AsyncSandbox("driven.hutch", emulate=True, timeout=120) as box:
        await box.eval("x = 1")
        mark = await box.checkpoint()
        await box.exec(["sh", "-c", "mkfifo meeting; >met"])
        meeting = [box.exec(["sh", "-c", MEET, str(n)]) for n in range(20)]
        answers = await asyncio.gather(*meeting, box.exec(["sh", "-c", RELEASE]))
        assert [answer.text for answer in answers[:20]] == [f"{n}\n" for n in range(20)]

        for cancels in (False, True):
            pending = asyncio.create_task(box.eval(f"x += 1; {WAIT}", check=False))
            await box.exec(["sh", "-c", "until rmdir begun; do sleep 0.2; done"])
            if cancels:
                pending.cancel()
            else:
                await box.interrupt()
            await asyncio.wait([pending])
            assert pending.cancelled() or "KeyboardInterrupt" in pending.result().traceback
        assert (await box.eval("x")).value == "3"
        await box.rollback(mark)
        assert (await box.eval("x")).value == "1"

        large = os.urandom(int(sys.argv[1]))
        await box.write("large", large)
        assert await box.read("large") == large


with hutch.Sandbox("driven.hutch", emulate=True, timeout=120) as box:
    plain(box)
assert box.result["status"] == 0
raised(hutch.EndedError, box.exec, ["true"])
asyncio.run(awaited())

assert "absent" in str(raised(hutch.RefusedError, hutch.Sandbox("absent.hutch").start))
with hutch.Sandbox("driven.hutch", emulate=True, limits={"time": "2s"}) as box:
    assert "time limit" in str(raised(hutch.LimitError, box.exec, ["sleep", "600"]))
    time.sleep(1)
    raised(hutch.LimitError, box.exec, ["true"])

# Nothing closes this one.
hutch.Sandbox("driven.hutch", emulate=True, name="orphan").start().exec(["true"])
os._exit(0)
