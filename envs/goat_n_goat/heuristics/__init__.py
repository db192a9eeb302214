"""Rules of thumb for Goat 'n' Goat: move features, scripted players and search guides."""
