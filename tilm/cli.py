"""The `tilm` command. Each subcommand imports its own code, so that help comes at once."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tilm import TilmError, __version__


def _replicate(arguments: argparse.Namespace) -> None:
    from tilm.replicate import replicate

    replicate(arguments.out, arguments.parameter, arguments.only)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "tilm", description="Teach and replicate the Topical Influence Language Model."
    )
    parser.add_argument("--version", action="version", version=f"tilm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    replicate = commands.add_parser(
        "replicate", help="run the notebooks in order through papermill"
    )
    replicate.set_defaults(run=_replicate)
    add = replicate.add_argument
    add(
        "--out",
        type=Path,
        default=Path("outputs"),
        metavar="DIR",
        help="where results go (default: outputs)",
    )
    add(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter; may be repeated",
    )
    add(
        "--only",
        nargs="+",
        default=[],
        metavar="N",
        help="run just the notebooks with these numbers",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except TilmError as error:
        print(f"tilm: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(
            "tilm: stopped. Finished fits are cached; run the command again to go on.",
            file=sys.stderr,
        )
        return 130
    return 0
