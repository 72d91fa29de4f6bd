import subprocess

import pytest


@pytest.fixture
def repository(tmp_path):
    """Makes a git repository with one commit."""

    def make(name):
        folder = tmp_path / name
        folder.mkdir(parents=True)
        git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        for words in ["init"], ["commit", "--allow-empty", "--no-gpg-sign", "-m", "Start"]:
            subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
        return folder

    return make
