"""Rules of thumb for Animouv: beliefs, move features, scripted players and search guides."""
