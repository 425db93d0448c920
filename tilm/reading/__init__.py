"""From a user's file to streams.

`sources` finds the files, and `formats` hands each to its parser, which gives a `table`.
`columns` picks the fields, by the names in `exports`. `dates`, `times` and `markup` read the cells,
and `reader` accounts for every row.
"""
