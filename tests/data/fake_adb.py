"""Stands in for adb with one device, "phone 1", whose shell is this machine's.

As with Debian's adb 29, `adb [-s SERIAL] shell COMMAND...` joins its words without escaping them,
and `adb push LOCAL REMOTE` and `adb pull REMOTE LOCAL` report failure on standard output. Like
daemons before Android 7, it loses the command's status, mixes standard error into standard output
and ends lines with CR LF.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path


def fail_to_copy(cause):
    print(f"adb: error: failed to {cause}")
    sys.exit(1)


arguments = sys.argv[1:]
with Path(os.environ["FAKE_ADB_LOG"]).open("a") as log:
    print(json.dumps(arguments), file=log)
if arguments[0] == "-s":
    if arguments[1] != "phone 1":
        absence = f"device '{arguments[1]}' not found"
        if arguments[2] != "shell":
            fail_to_copy(f"get feature set: {absence}")
        sys.exit(f"error: {absence}")
    arguments = arguments[2:]

trouble = os.environ.get("FAKE_ADB_TROUBLE")
if trouble == "hangs":
    time.sleep(30)
if arguments[0] in ("push", "pull"):
    if trouble == "full":
        fail_to_copy("copy: No space left on device")
    shutil.copyfile(*arguments[1:])
else:
    assert arguments[0] == "shell"
    command = " ".join(arguments[1:])
    done = subprocess.run(["sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    unplugged = trouble == "unplugged" and "--json" in command
    sys.stdout.buffer.write(done.stdout[: 100 if unplugged else None].replace(b"\n", b"\r\n"))
