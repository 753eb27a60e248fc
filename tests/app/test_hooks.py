import asyncio
import gc
import logging

from tornado.websocket import WebSocketClosedError

from whichk.app.app_hooks import is_worth_logging


def test_a_tab_that_closes_in_the_middle_of_a_message_is_no_error_but_others_are(caplog, monkeypatch):
    async def fail(error):
        raise error()

    async def main():
        await asyncio.wait([asyncio.create_task(fail(error)) for error in (WebSocketClosedError, KeyError)])

    monkeypatch.setattr(logging.getLogger("asyncio"), "filters", [is_worth_logging])
    asyncio.run(main())
    gc.collect()
    assert [record.exc_info[0] for record in caplog.records] == [KeyError]
