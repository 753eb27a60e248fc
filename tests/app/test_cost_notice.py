"""What a command says of its cost where it can show no bar, as in a log."""

import threading

from whichk.app.commands.common import progress_bar
from whichk.core.runtime.scheduler import working


class Scripted:
    """A forecast that gives these times in turn, and then tells that they have all been read."""

    def __init__(self, *seconds):
        self.seconds, self.read = list(seconds), threading.Event()

    def seconds_left(self, *_):
        if not self.seconds:
            self.read.set()
        return self.seconds.pop(0) if self.seconds else None


def test_a_long_cost_is_said_once_and_again_only_if_it_doubles(capsys):
    forecast = Scripted(5, 600, 900, 1800, 2400)
    with progress_bar(), working() as job:
        job.forecast = forecast
        assert forecast.read.wait(60)
    assert capsys.readouterr().err.splitlines() == [
        "This will take about 10 min. Ctrl-C keeps what is done.",
        "The work is slower than it seemed, and will take about 30 min in all.",
    ]
