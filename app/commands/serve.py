"""`whichk serve`: run the web app until Ctrl-C."""

import os
import signal
import socket
import sys
import webbrowser
from argparse import Namespace
from importlib.resources import files

import panel as pn

from whichk.app.app_hooks import on_server_loaded, on_server_unloaded
from whichk.app.pages.lessons import FOLDER_VARIABLE
from whichk.app.server.limits import UPLOAD_VARIABLE, limit_memory
from whichk.core.errors import InputError, whole

LOOPBACK = ("127.0.0.1", "localhost", "::1")
SHARED_UPLOAD_MB = 100


def run(args: Namespace) -> None:
    port, shared = whole("The port", args.port, 1, 65535), args.address not in LOOPBACK
    if args.lessons:
        if not any(args.lessons.glob("*.md")):
            raise InputError(f"{args.lessons} holds no lessons: there is no .md file in it.")
        os.environ[FOLDER_VARIABLE] = str(args.lessons.resolve())
    if args.max_upload is not None or shared:
        megabytes = SHARED_UPLOAD_MB if args.max_upload is None else args.max_upload
        os.environ[UPLOAD_VARIABLE] = str(whole("--max-upload", megabytes, 1))
    if args.max_memory is not None or shared:
        limit_memory(args.max_memory)

    page = str(files("whichk.app") / "main.py")
    try:
        server = pn.serve(
            {"/": page, "app": page},
            address=args.address,
            port=port,
            # Students reach a shared server by whatever name or number their network gives it.
            websocket_origin=["*"] if shared else [f"{host}:{port}" for host in LOOPBACK[:2]],
            start=False,
            show=False,
            verbose=False,
            check_unused_sessions_milliseconds=2000,
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {args.address}:{port}: {error.strerror}. Try another --port or --address."
        ) from None
    loop = server.io_loop.asyncio_loop
    for stop in (signal.SIGINT, signal.SIGTERM):  # a handler that raises is lost if it runs during a finaliser
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(loop.stop))
    host = socket.gethostname() if args.address in ("0.0.0.0", "::") else args.address.replace("::1", "localhost")
    print(
        f"whichk is at http://{host}:{port}/" + " for anyone on this network" * shared + ". Ctrl-C stops it.",
        flush=True,
    )
    on_server_loaded(None)
    server.start()
    if sys.stdout.isatty() and not args.no_browser and not shared:
        webbrowser.open(f"http://{host}:{port}/")
    server.io_loop.start()
    on_server_unloaded(None)
