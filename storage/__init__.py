"""What every stored file shares: atomic writes, locks, text, versions, and opening what is older."""
