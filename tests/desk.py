"""What tests do to the Your data page's desk, in place of a browser and of workers."""

from whichk.app.server.uploads import Upload
from whichk.core import InputError


def announce(desk, *paths):
    """Starts a drop of files and folders, and returns its bytes."""
    files = {
        str(file.relative_to(path.parent)): file.read_bytes()
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.is_file()
    }
    desk.begin(Upload([(name, len(content)) for name, content in files.items()]))
    return b"".join(files.values())


def drop(desk, *paths):
    content = announce(desk, *paths)
    desk.arriving.append(content)
    desk.arrived()
    return desk


def run(desk, task):
    try:
        value = task.compute()
    except InputError as error:
        desk.fail(task, str(error))
    else:
        desk.finish(task, value)


def settle(desk, but=None):
    for _ in range(200):
        if not (tasks := [task for state, task in desk.tasks.items() if state is not but]):
            return desk
        run(desk, tasks[0])
    raise AssertionError("The desk never comes to rest.")
