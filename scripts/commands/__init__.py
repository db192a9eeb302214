"""One thin file for each command of `cabriola`."""
