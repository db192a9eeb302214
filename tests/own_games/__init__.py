"""Games written as a user would write them, which show that a game needs nothing outside its own files."""
