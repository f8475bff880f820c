"""Runs make as a user would."""

import os
import subprocess

from harness import PROJECT

# Those of the make that runs the tests.
MAKES_VARIABLES = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BUILD", "PREFIX", "DESTDIR")
USERS_ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in MAKES_VARIABLES}


def make(*arguments, folder=PROJECT, status=0, **options):
    command = ["make", "-s", "-C", folder, *arguments]
    done = subprocess.run(command, env=USERS_ENVIRONMENT, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def make_with_build(build, *arguments, **options):
    """The build is taken as it is: under another name for its folder, make would remake parts of it."""
    return make("--assume-old=all", f"BUILD={build}", *arguments, **options)
