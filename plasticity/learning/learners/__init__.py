"""The built-in learners. pyproject.toml registers each under its name."""
