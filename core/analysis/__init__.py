"""One analysis behind the page, the command and Python."""
