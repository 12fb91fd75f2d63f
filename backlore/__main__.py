"""The `backlore` command. Hooks and `inject-context` are dispatched before any library is imported."""

import os
import sys

from backlore.cli.light import run_if_light


def main() -> None:
    os.umask(0o077)  # all that Backlore writes may quote a transcript
    if not run_if_light(sys.argv[1:]):
        if "backfill" in sys.argv:
            from backlore.cli.rerun import exit_if_unchanged

            exit_if_unchanged(sys.argv[1:])
        from backlore.cli.app import run

        run()


if __name__ == "__main__":
    main()
