"""From a user's file to streams: `sources` -> `formats` -> `columns` and `times` -> `reader`."""
