"""All that needs a GPU, in one command: tests, commands, speeds and recipes."""
