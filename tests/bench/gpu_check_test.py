"""The parts of gpu-check that a rehearsal does not reach: deadlines, crashes and being killed."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from gpu.peers import Timings
from gpu.shell import Finished, Shell, StepError
from gpu.suites import Cases

# Prints the id of a child that would outlive it.
LEAVES_A_CHILD = "sleep 600 & echo $!"


def comes_true(condition):
    give_up = time.monotonic() + 60
    while not condition() and time.monotonic() < give_up:
        time.sleep(0.01)
    return condition()


def has_ended(process):
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return True


class ShellTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.log = Path(folder.name, "log.txt")
        self.log.touch()

    def test_a_program_s_children_end_with_it(self):
        done = Shell(self.log).run(["sh", "-c", f"{LEAVES_A_CHILD}; echo why >&2; exit 3"])
        self.assertEqual(done.last_words(), "sh ended with status 3 (why)")
        self.assertTrue(comes_true(lambda: has_ended(int(done.stdout))))

    def test_the_deadline_stops_a_program_and_starts_no_other(self):
        shell = Shell(self.log, deadline=time.monotonic() + 1)
        done = shell.run(["sleep", "600"])
        self.assertTrue(done.out_of_time)
        self.assertEqual(done.status, -signal.SIGKILL)
        with self.assertRaisesRegex(StepError, "out of time"):
            shell.run(["true"])

    def test_a_killed_check_has_logged_what_it_saw_and_leaves_no_child(self):
        command = ["sh", "-c", f"{LEAVES_A_CHILD}; wait"]
        script = f"from gpu.shell import *; Shell(Path({str(self.log)!r})).run({command})"
        with subprocess.Popen([sys.executable, "-B", "-c", script]) as check:
            self.assertTrue(comes_true(lambda: self.log.read_text().count("\n") == 2))
            child = int(self.log.read_text().split()[-1])
            self.assertFalse(has_ended(child))
            os.kill(check.pid, signal.SIGKILL)
        self.assertTrue(comes_true(lambda: has_ended(child)))


class CasesTest(unittest.TestCase):
    def test_a_crash_names_the_failures_and_the_case_that_was_running(self):
        output = """[ RUN      ] On/A.Passes/cuda
[       OK ] On/A.Passes/cuda (3 ms)
[ RUN      ] On/A.Fails/cuda
[  FAILED  ] On/A.Fails/cuda, where GetParam() = "cuda" (5 ms)
[ RUN      ] On/A.Crashes/cuda
"""
        cases = Cases(Finished("a_tests", -11, output, "", out_of_time=False))
        self.assertFalse(cases.good)
        self.assertIn("1 passed, 0 skipped, 1 failed: On/A.Fails/cuda; in On/A.Crashes", str(cases))

    def test_a_program_that_ran_no_case_has_not_passed(self):
        self.assertFalse(Cases(Finished("a_tests", 0, "", "", out_of_time=False)).good)


class TimingsTest(unittest.TestCase):
    def test_peers_that_fail_are_named_beside_the_times_that_they_gave(self):
        line = json.dumps({"seconds": 0.25, "captured": False, "loss": 1, "versions": "PyG"})
        outputs = {
            "slow": Finished("python", -signal.SIGALRM, "", "", out_of_time=False),
            "quick": Finished("python", 1, f"a notice\n{line}\n", "why", out_of_time=False),
        }
        timings = Timings.parse(outputs)
        self.assertEqual(timings.seconds, {"quick": 0.25})
        self.assertEqual(
            str(timings),
            "250.0 ms quick (PyG); NOT TIMED slow: it was not warmed up in time; see --timeout; "
            "NOT TIMED quick in CUDA graphs: python ended with status 1 (why)",
        )


if __name__ == "__main__":
    unittest.main()
