"""Where the kit's own streams come from: bundled, downloaded or made up."""
