"""For nbval, which would take a progress bar for a changed output."""

import os

os.environ["TQDM_DISABLE"] = "1"
