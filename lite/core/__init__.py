"""Types, errors and the bridge to C."""
