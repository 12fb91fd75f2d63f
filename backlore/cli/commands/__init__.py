"""One module for each command, named after it: `git-hook` is in git_hook.py, and `import` in import_.py."""
