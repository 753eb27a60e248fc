"""What `panel serve app` runs, once for each visitor."""

from whichk.app.pages.shell import Shell

Shell().serve()
