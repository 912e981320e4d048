"""Times aotc beside other runtimes. See README.md in this folder."""
