"""What `panel serve app` runs, once for each visitor.

`app/__init__.py` is empty, and all imports are absolute. Otherwise `panel serve` would load a second copy of whichk,
with a second pool of threads.
"""

from whichk.app.pages.shell import Shell

Shell().serve()
