"""Time each feature beside its peer: python -m benchmarks [PART ...] [--input NAME]."""

import argparse
import os

os.environ["TQDM_DISABLE"] = "1"

import torch

import tilm
from benchmarks import core, extensions, inputs, leads, peers, timing, waits

ON_EACH_INPUT = {
    part.__name__: part for part in (core.training, core.own_network, core.scores, core.topics)
}
FEATURES = (core.parity, waits.start, waits.fits, waits.widget, extensions.forecaster)
ONCE = {
    part.__name__: part
    for part in (
        *FEATURES,
        extensions.masked,
        extensions.reading,
        extensions.scale,
        waits.notebooks,
        leads.leads_speed,
    )
}

# These take minutes and measure no time, so they run only when they are named.
TRIALS = {part.__name__: part for part in (leads.leads_found, leads.leads_false, leads.leads_text)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "parts", nargs="*", help=f"any of {', '.join([*ON_EACH_INPUT, *ONCE, *TRIALS])}"
)
parser.add_argument("--input", help="small, news or large")
arguments = parser.parse_args()
parts = arguments.parts or [*ON_EACH_INPUT, *ONCE]
if unknown := set(parts) - {*ON_EACH_INPUT, *ONCE, *TRIALS}:
    parser.error(f"no such part: {', '.join(unknown)}")

threads = torch.get_num_threads()
print(f"torch {torch.__version__} on {peers.DEVICE}, {threads} threads, bfloat16: {peers.BFLOAT16}")
# Imports are timed in rows of their own, so neither side pays for them here.
torch.optim.Adam([torch.zeros(1)])
tilm.train(tilm.load_stream("www").until(2002), epochs=1)
timing.header()
for name, stream in inputs.streams():
    for part in parts:
        if part in ON_EACH_INPUT and arguments.input in (None, name):
            ON_EACH_INPUT[part](name, stream)
for part in parts:
    if part not in ON_EACH_INPUT:
        (ONCE | TRIALS)[part]()
