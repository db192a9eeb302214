"""One training run around the learner: its folder, logs, saves and resumes."""
