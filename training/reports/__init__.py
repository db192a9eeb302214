"""Results as people read them: tables, plots, pages and progress bars."""
