"""The `tilm` command. Each subcommand imports its own code, so that help comes at once."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tilm import TilmError, __version__


def _replicate(arguments: argparse.Namespace) -> None:
    from tilm.study.replicate import replicate

    given, only = arguments.parameter, arguments.only
    if arguments.data:
        given, only = [*given, ("data", arguments.data)], only or ["11"]
    replicate(arguments.out, given, only, arguments.profile)


def _compare(arguments: argparse.Namespace) -> None:
    from tilm.study.compare_files import compare_files

    compare_files(arguments)


def _lab(arguments: argparse.Namespace) -> None:
    from tilm.study.lab import lab

    lab(arguments.folder, arguments.for_jupyter)


def _download(arguments: argparse.Namespace) -> None:
    from tilm.datasets.download import DATASETS, download

    print(f"Wrote {download(arguments.dataset)}\nSource: {DATASETS[arguments.dataset].credit}")


def _add_options_of_compare(add: Callable[..., object]) -> None:
    add("files", nargs="+", metavar="FILE", help="files or folders of dated texts, or venues")
    add("--models", nargs="+", metavar="NAME", help="default: bigram lstm tilm")
    add("--protocols", nargs="+", metavar="NAME", help="forecast (default), fitted, or both")
    add("--test-periods", type=int, metavar="N", help="how many are forecast (default: 3)")
    add("--seeds", type=int, metavar="N", help="how often each fit is repeated (default: 3)")
    add("--seed", type=int, metavar="N", help="the first seed (default: 0)")
    add("--epochs", type=int, metavar="N", help="of the fitted protocol (default: 40)")
    add("--device", help="auto (default), cpu or cuda")
    add("--period", help="year (default), quarter, month, week, day, or auto for one file")
    for column in ("text", "time", "stream"):
        add(f"--{column}", metavar="COLUMN", help=f"the column of each {column}, if not found")
    add("--date-order", metavar="ORDER", help="dmy or mdy, where the dates do not tell")
    add("--encoding", help="of the files, if not found")
    add("--out", type=Path, default=Path("study"), metavar="DIR", help="default: study")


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
        "--profile",
        type=str.lower,
        choices=["course", "paper"],
        default="course",
        help="course: each notebook once (default); paper: the study on its six venues and years",
    )
    add("--data", metavar="FILE", help="run notebook 11 on your own file or folder")
    add(
        "--only",
        nargs="+",
        default=[],
        metavar="N",
        help="run just the notebooks with these numbers",
    )

    compare = commands.add_parser("compare", help="compare the built-in models on your streams")
    compare.set_defaults(run=_compare)
    _add_options_of_compare(compare.add_argument)
    for command in (replicate, compare):
        command.add_argument(
            "--scheduler", metavar="ADDRESS", help="run the fits on this Dask cluster"
        )

    lab = commands.add_parser(
        "lab",
        help="copy the course to a folder and open JupyterLab there",
        epilog="Other options, written as --name=value, go to JupyterLab.",
    )
    lab.set_defaults(run=_lab)
    lab.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("tilm-course"),
        metavar="DIR",
        help="default: tilm-course",
    )

    download = commands.add_parser("download", help="fetch a dataset into the cache")
    download.set_defaults(run=_download)
    download.add_argument(
        "dataset",
        type=str.lower,
        choices=["paper", "jobs"],
        help="titles of the paper's years, or job adverts",
    )
    for command in (replicate, compare, lab, download):
        command.add_argument(
            "--cache", type=Path, metavar="DIR", help="the cache folder, in place of TILM_CACHE"
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments, others = _parser().parse_known_args(argv)
    arguments.for_jupyter = others
    if arguments.run is not _lab:
        _parser().parse_args(argv)  # which objects to unknown options
    if arguments.cache:
        os.environ["TILM_CACHE"] = str(arguments.cache.expanduser().resolve())
    if getattr(arguments, "scheduler", None):
        os.environ["TILM_SCHEDULER"] = arguments.scheduler  # the notebooks' kernels inherit it
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as for Ctrl-C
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
    finally:
        signal.signal(signal.SIGTERM, usual)
    return 0
