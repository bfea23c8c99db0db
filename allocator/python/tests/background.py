"""Work on another thread, whose failure fails the test."""

import threading
from concurrent.futures import Future


def in_background(work, *arguments):
    """Unlike a pool's thread, this one cannot keep a test run that has failed from ending."""
    future = Future()

    def run():
        try:
            future.set_result(work(*arguments))
        except Exception as error:  # noqa: BLE001
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
