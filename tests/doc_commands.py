"""Does what a page of docs/ tells its reader to do.

Only fenced blocks count, by what follows the opening fence:

    sh             commands. Each block is a new shell in the same folder, which stops at a failure.
    c file=main.c  text in any language, which is saved under that name.
    text output    what the block of commands before it printed last.
"""

import os
import re
import subprocess
from dataclasses import dataclass

PIECE = re.compile(r"^#+ (?P<heading>[^\n]*)|^```(?P<tags>[^\n]*)\n(?P<text>.*?)^```", re.M | re.S)


@dataclass
class Block:
    section: str
    tags: list
    text: str

    @property
    def file(self):
        return next((tag[len("file=") :] for tag in self.tags if tag.startswith("file=")), None)


def read_blocks(page):
    section = ""
    for piece in PIECE.finditer(page.read_text()):
        if piece["heading"]:
            section = piece["heading"]
        else:
            yield Block(section, piece["tags"].split(), piece["text"])


def command_sections(page):
    """The headings with commands under them, for a test to show that it leaves none out."""
    return {block.section for block in read_blocks(page) if block.tags[:1] == ["sh"]}


def run_shell(commands, folder, environment=None):
    """Returns what they print. `environment` adds to this process's."""
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", commands],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in (environment or {}).items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{commands}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def follow_page(page, folder, sections=None, environment=None):
    """Follows the sections with these headings, or all. Returns all that the commands print."""
    blocks = [block for block in read_blocks(page) if not sections or block.section in sections]
    missing = set(sections or []) - {block.section for block in blocks}
    assert blocks and not missing, f"{page} has nothing to do under {missing}"
    printed = []
    for block in blocks:
        if block.file:
            (folder / block.file).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.file).write_text(block.text)
        elif block.tags[:1] == ["sh"]:
            printed.append(run_shell(block.text, folder, environment))
        elif "output" in block.tags:
            assert printed[-1].endswith(block.text), f"{block.section}:\n{printed[-1]}"
    return "".join(printed)
