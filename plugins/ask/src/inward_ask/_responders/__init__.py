"""The built-in responders. They know questions by their English wording."""
