"""What the first release promised, and the files that it stored. These tests use public names only."""
