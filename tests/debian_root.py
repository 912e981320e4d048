"""A new Debian system of this machine's release, and commands in it."""

import os
import platform

import pytest

from tests.emit.emitted import call, need


def need_debootstrap():
    need("debootstrap", "unshare", "ip")
    if os.geteuid() != 0:
        pytest.skip("only root can run debootstrap")


def make_root(root, packages):
    """It has Debian's least, these packages and what they depend on."""
    need_debootstrap()
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    call("debootstrap", "--variant=minbase", f"--include={','.join(packages)}", release, root)
    return root


def entering(root, folder, *variables):
    """The words to put before a command. Its only network is a loopback of its own, and whatever
    it starts ends with it."""
    loopback = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    apart = ["unshare", "--pid", "--fork", "--mount-proc", f"--root={root}", f"--wd={folder}"]
    return [*loopback, *apart, "env", "-i", "PATH=/usr/bin:/usr/sbin", *variables]
