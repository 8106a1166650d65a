"""Runs the executor's pieces of code, one after another, in one namespace.

Each comes on descriptor 3, after its length. Its results go to descriptor 4, as frames of a call.
Its arguments are modules to preload. The first piece is then the run's folder and variables.
The length RESEED has no piece, and says that the guest is a fork.
"""

from __future__ import annotations

import ast
import contextlib
import gc
import importlib.machinery
import io
import linecache
import os
import signal
import struct
import sys
import time
import traceback
import types
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

CODE_FD, RESULTS_FD = 3, 4
VALUE, TRACEBACK, FIGURE, READY, DONE = 22, 23, 24, 26, 27
RAISED, INTERRUPTED = 1, 130
HEADER = struct.Struct("<HHI")
PIECE_MAX = 1 << 30
RESEED = b"\xff" * 4

results: list[bytes] = []
is_interruptible = False


def add(kind: int, data: bytes) -> None:
    for start in range(0, len(data), PIECE_MAX):
        piece = data[start : start + PIECE_MAX]
        results.extend((HEADER.pack(kind, 0, len(piece)), piece))


def add_figure(png: bytes) -> None:
    add(FIGURE, png)
    results.append(HEADER.pack(FIGURE, 0, 0))


def add_drawing(figure: Any) -> None:
    png = io.BytesIO()
    figure.savefig(png, format="png", bbox_inches="tight")
    add_figure(png.getvalue())


def show(*_: object, **__: object) -> None:
    """Returns each open figure to the caller, as a PNG file, and closes it."""
    pyplot = sys.modules["matplotlib.pyplot"]
    figures = [pyplot.figure(number) for number in pyplot.get_fignums()]
    pyplot.close("all")
    for figure in figures:
        add_drawing(figure)


class PyplotFinder:
    """Gives pyplot that show() as it is imported. A backend's name would reach children too."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None) -> Any:
        if name != "matplotlib.pyplot":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        load: Callable[[types.ModuleType], None] = spec.loader.exec_module

        def load_and_mend(module: Any) -> None:
            load(module)
            module.show = show

        spec.loader.exec_module = load_and_mend
        return spec


def evaluate(source: str, name: str, names: dict[str, Any]) -> Any:
    """Gives the value of the last statement, if that is an expression."""
    try:
        code = compile(source, name, "eval", dont_inherit=True)
    except SyntaxError:
        code = None
    if code is None:
        tree: Any = compile(source, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec", dont_inherit=True), names)
        if last is None:
            return None
        code = compile(ast.Expression(last.value), name, "eval", dont_inherit=True)
    return eval(code, names)


def add_value(value: Any) -> None:
    add(VALUE, repr(value).encode(errors="backslashreplace"))
    if hasattr(type(value), "_repr_png_") and isinstance(png := value._repr_png_(), bytes):
        add_figure(png)


def add_error(error: BaseException) -> int:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    add(TRACEBACK, "".join(report.format()).encode(errors="backslashreplace"))
    return INTERRUPTED if isinstance(error, KeyboardInterrupt) else RAISED


def add_results(source: str, name: str, names: dict[str, Any]) -> None:
    try:
        value = evaluate(source, name, names)
        if value is not None:
            names["_"] = value
            add_value(value)
    finally:
        # A figure that an error left open would be drawn on again by the next try.
        if hasattr(sys.modules.get("matplotlib.pyplot"), "get_fignums"):
            show()


def run(source: str, name: str, names: dict[str, Any]) -> int:
    global is_interruptible
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    try:
        try:
            is_interruptible = True
            add_results(source, name, names)
        finally:
            is_interruptible = False
    except BaseException as error:
        return add_error(error)
    return 0


def flush_streams() -> None:
    """The code may have replaced, closed or detached any of them."""
    for stream in (sys.__stdout__, sys.__stderr__, sys.stdout, sys.stderr):
        try:
            if stream:
                stream.flush()
        except Exception:
            continue


def interrupt(*_: object) -> None:
    if is_interruptible:
        raise KeyboardInterrupt


def receive(pieces: BinaryIO) -> bytes:
    while (size := pieces.read(4)) == RESEED:
        reseed()
    if not size:
        sys.exit()
    return pieces.read(int.from_bytes(size, "little"))


def send_results(answers: BinaryIO) -> None:
    answers.writelines(results)
    answers.flush()
    results.clear()


def preload(modules: list[str], answers: BinaryIO) -> None:
    for name in modules:
        try:
            importlib.import_module(name)
        except BaseException as error:
            cause = traceback.format_exception_only(type(error), error)[-1].strip()
            text = f"{name}: {cause}".encode(errors="backslashreplace")
            # A long message has the module at its start, and often the cause at its end.
            add(TRACEBACK, text if len(text) <= 360 else text[:150] + b" ... " + text[-200:])
            send_results(answers)
            sys.exit(1)
    flush_streams()
    # A collection would write to every object, and so copy pages that runs could share.
    gc.freeze()
    results.append(HEADER.pack(READY, 0, 0))
    send_results(answers)


RESEEDS: dict[str, Callable[[Any], object]] = {
    "random": lambda module: module.seed(),
    "numpy.random": lambda module: module.seed(),
    "tempfile": lambda module: setattr(module, "_name_sequence", None),
    "_ssl": lambda module: module.RAND_add(os.urandom(32), 32.0),
}


def reseed() -> None:
    """Each run from one snapshot would otherwise draw the same numbers."""
    for name, renew in RESEEDS.items():
        # A module of the code's own may have taken the name.
        with contextlib.suppress(AttributeError, TypeError):
            if name in sys.modules:
                renew(sys.modules[name])


def take_run(piece: bytes, first_variables: dict[bytes, bytes]) -> None:
    """What a module made of a variable stays, unless the run has its own value for that."""
    folder, *variables, _ = piece.split(b"\0")
    os.chdir(folder)
    for variable in variables:
        name, _, value = variable.partition(b"=")
        if first_variables.get(name) != value:
            os.environb[name] = value
    time.tzset()
    importlib.invalidate_caches()
    reseed()
    # A fork keeps this key, since the processes that share it are copied too.
    if module := sys.modules.get("multiprocessing"):
        module.current_process().authkey = os.urandom(32)


def serve() -> None:
    for fd in (CODE_FD, RESULTS_FD):
        os.set_inheritable(fd, False)
    signal.signal(signal.SIGINT, interrupt)
    os.environ.setdefault("MPLBACKEND", "agg")
    sys.meta_path.insert(0, PyplotFinder)
    modules, sys.path[0], sys.argv = sys.argv[1:], "", [""]
    stdout: Any = sys.stdout
    stdout.reconfigure(line_buffering=True)

    # Pickle looks for the code's classes there. This module is kept alive under another name.
    main = types.ModuleType("__main__")
    sys.modules["__hutch__"], sys.modules["__main__"] = sys.modules["__main__"], main
    own_pid, count = os.getpid(), 0
    with open(CODE_FD, "rb") as pieces, open(RESULTS_FD, "wb") as answers:
        if modules:
            first_variables = dict(os.environb)
            preload(modules, answers)
            take_run(receive(pieces), first_variables)
        results.append(HEADER.pack(READY, 0, 0))
        while True:
            send_results(answers)
            source = receive(pieces).decode(errors="surrogateescape")
            count += 1
            status = run(source, f"<eval {count}>", main.__dict__)
            flush_streams()
            if os.getpid() != own_pid:
                os._exit(status)  # the code has forked, and this is its child
            results.append(HEADER.pack(DONE, status, 0))


serve()
