"""Cabriola under the real libraries that `make test` installs."""
