"""The learning loop, the learners, and the checks on their edits."""
