"""The Gymnasium views, in which one learner plays against fixed opponents."""
