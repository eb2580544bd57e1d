"""What the results of all learners share."""
