"""The `tilm` command. Each subcommand imports its own code, so that help comes at once."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tilm import TilmError, __version__


def _replicate(arguments: argparse.Namespace) -> None:
    from tilm.study.replicate import replicate

    given, only = arguments.parameter, arguments.only
    if arguments.data:
        given, only = [*given, ("data", arguments.data)], only or ["11"]
    if arguments.scheduler:
        os.environ["TILM_SCHEDULER"] = arguments.scheduler  # the notebooks' kernels inherit it
    replicate(arguments.out, given, only, arguments.profile)


def _lab(arguments: argparse.Namespace) -> None:
    from tilm.study.lab import lab

    lab(arguments.folder, arguments.for_jupyter)


def _download(arguments: argparse.Namespace) -> None:
    from tilm.datasets.download import DATASETS, download

    print(f"Wrote {download(arguments.dataset)}\nSource: {DATASETS[arguments.dataset].credit}")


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
    add("--scheduler", metavar="ADDRESS", help="run the fits on this Dask cluster")
    add("--data", metavar="FILE", help="run notebook 11 on your own file or folder")
    add(
        "--only",
        nargs="+",
        default=[],
        metavar="N",
        help="run just the notebooks with these numbers",
    )

    lab = commands.add_parser(
        "lab", help="copy the course to a folder and open JupyterLab there",
        epilog="Other options, written as --name=value, go to JupyterLab.",
    )  # fmt: skip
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
    for command in (replicate, lab, download):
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
