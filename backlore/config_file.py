"""Changes one setting in `config.toml`, and keeps the rest of the file as the user wrote it."""

import os

import tomlkit

from backlore.files import read_text, write_atomically
from backlore.home import Home
from backlore.settings import Settings


def save_setting(home: Home, name: str, value: float | list[str]) -> None:
    home.create()
    Settings(home)  # a faulty file is named, and left as it is
    text = read_text(home.config) or ""
    document = tomlkit.parse(text)
    if key := next((written for written in document if written.lower() == name), None):
        document[key] = value
        text = tomlkit.dumps(document)
    else:
        # At the end it would fall into a table as soon as the example of one is uncommented.
        text = tomlkit.dumps({name: value}) + text
    # The file may be a link into a folder of dotfiles.
    write_atomically(os.path.realpath(home.config), text.encode())
