"""Commands that train several runs and compare them: best responses and sweeps."""
