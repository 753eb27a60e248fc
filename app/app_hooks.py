"""Panel's hooks for the start and the end of a server. Explore's first result is computed before anyone asks for it."""

import gc
import logging
import time
from importlib import import_module

from bokeh.settings import settings
from tornado.websocket import WebSocketClosedError

from whichk.app.figures.phase_map import boundary_ratios
from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer
from whichk.app.server import memory
from whichk.app.server.settings import PAGES, ExploreSettings
from whichk.core import ahead
from whichk.core.runtime.scheduler import Job, JobExecutor, cancel_all, resting
from whichk.core.runtime.scratch import remove_abandoned, stop_on_hangup


def on_server_loaded(server_context: object) -> None:
    logging.getLogger("asyncio").addFilter(is_worth_logging)
    stop_on_hangup()
    remove_abandoned()
    settings.perform_document_validation.set_value(False)  # it would check the same plots for every visitor
    memory.configure()
    import_module("whichk.app.pages.shell")
    JobExecutor(Job()).submit(_warm_up)


def on_server_unloaded(server_context: object) -> None:
    cancel_all()


def is_worth_logging(record: logging.LogRecord) -> bool:
    """Whether a log record is more than a tab's closing in the middle of a message.

    Panel leaves that harmless error to asyncio, which would print a traceback.
    """
    return not (record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError))


def _warm_up() -> None:
    """Compute Explore's opening result, import the pages and load the kernels, so that no visitor waits for them."""
    first = Question.of(ExploreSettings())
    if ahead.is_coming():
        _while_compiling(first)
    answer(first, final=True)
    for page in PAGES:  # on the server's thread, these imports would stall every visitor for a second
        import_module(f"whichk.app.pages.{page}")
    smallest = ExploreSettings(markers="microsatellites", model="structure", n=15, loci=5, kmax=4)
    for final in (False, True):  # loads their kernels
        answer(Question.of(smallest), final)
    gc.freeze()  # or each full collection would walk the libraries' objects, for a tenth of a second


def _while_compiling(first: Question) -> None:
    """On a first start, while kernels compile, compute only the opening page's boundaries and quick pass.

    The pause lets the quick pass reach the browser before more kernels start to compile.
    """
    boundary_ratios(first.sample.n_samples, first.sample.n_snps, first.sample.ploidy)
    answer(first, final=False)
    with resting():
        time.sleep(1)
