"""What every stored file shares: atomic writes, folders, text, and the check of a format and its version."""
