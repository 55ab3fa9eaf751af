"""The `inward` script. It lies outside the package, so that it runs before that is imported."""

import gc
import signal


def main() -> None:
    # Nothing needs cleaning up yet, so Ctrl-C may end the process at once, with no traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(50_000)  # imports make many objects and no garbage; looking costs a tenth
    from inward import cli

    cli.main()
