"""The device that was asked for, without the seconds that importing torch takes."""

import os
from typing import Any


def device_name(device: Any = None) -> str:
    return str(device or os.environ.get("TILM_DEVICE") or "auto").strip().lower()
