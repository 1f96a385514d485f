"""Stands in for adb with one device, "phone 1", whose shell is this machine's.

It follows adb(1): `adb [-s SERIAL] shell COMMAND...` joins its words without escaping them, and
`adb push LOCAL REMOTE` and `adb pull REMOTE LOCAL` copy. Like daemons before Android 7, it loses
the command's status, mixes standard error into standard output and ends lines with CR LF.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

arguments = sys.argv[1:]
with Path(os.environ["FAKE_ADB_LOG"]).open("a") as log:
    print(json.dumps(arguments), file=log)
if arguments[0] == "-s":
    if arguments[1] != "phone 1":
        sys.exit(f"adb: device '{arguments[1]}' not found")
    arguments = arguments[2:]

trouble = os.environ.get("FAKE_ADB_TROUBLE")
if trouble == "hangs":
    time.sleep(30)
if arguments[0] in ("push", "pull"):
    if trouble == "full":
        sys.exit("adb: error: failed to copy: No space left on device")
    shutil.copyfile(*arguments[1:])
else:
    assert arguments[0] == "shell"
    command = " ".join(arguments[1:])
    done = subprocess.run(["sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    unplugged = trouble == "unplugged" and "--json" in command
    sys.stdout.buffer.write(done.stdout[: 100 if unplugged else None].replace(b"\n", b"\r\n"))
