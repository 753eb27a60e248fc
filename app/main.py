"""What `panel serve app` runs, once for each visitor."""

from whichk.app.shell import Shell

Shell().serve()
