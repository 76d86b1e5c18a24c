"""One module for each command, named after it. Its docstring is the command's help, and `app` the command."""
