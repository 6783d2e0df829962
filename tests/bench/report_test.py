"""The arithmetic and the table of bench/compare.py. Needs bench/ on PYTHONPATH."""

import json
import unittest

from comparison.report import Report, Row, Side
from comparison.runner import Run


class ReportTest(unittest.TestCase):
    def test_a_row_has_medians_ranges_and_their_ratio(self) -> None:
        row = Row("epoch", "s", Side("PyG", [9, 30, 10]), Side("ours", [4]), at_least=2.2)
        self.assertIn(
            "| epoch | PyG: 10.0 s (9.00 to 30.0) | ours: 4.00 s | 2.50 | ≥ 2.2, met |",
            Report({}, [row]).markdown(),
        )

    def test_goals_bound_the_ratio_from_either_side(self) -> None:
        a, b = Side("a", [3]), Side("b", [2])
        self.assertIs(Row("", "s", a, b, at_least=1.6).met, False)
        self.assertIs(Row("", "s", a, b, at_most=1.6).met, True)
        self.assertIs(Row("", "s", a, b, at_most=1.4).met, False)
        self.assertIsNone(Row("", "s", a, b).met)

    def test_a_figure_of_zero_misses_its_goal_without_ending_the_run(self) -> None:
        a, b = Side("plan", [9]), Side("used", [0])
        for row in (Row("", "MiB", a, b, at_most=1.2), Row("", "MiB", a, b, at_least=1.2)):
            self.assertIs(row.met, False)
            self.assertEqual(row.cells()[-2], "undefined")
            self.assertIsNone(row.json()["ratio"])

    def test_json_keeps_the_samples_and_what_did_not_run(self) -> None:
        row = Row("memory", "MiB", Side("ours", [1, 2, 6], max), Side("PyG", [12, 20], min))
        report = Report({}, [row], skipped={"cora": "no data"})
        saved = json.loads(json.dumps(report.json()))
        self.assertEqual(saved["rows"][0]["ratio"], 0.5)
        self.assertEqual(saved["rows"][0]["a"]["samples"], [1, 2, 6])
        self.assertEqual(saved["skipped"], {"cora": "no data"})
        self.assertIn("Skipped cora: no data", report.markdown())

    def test_the_first_epoch_is_left_out(self) -> None:
        run = Run([{"train_seconds": seconds} for seconds in (50, 2, 4)], {}, 60)
        self.assertEqual(run.typical(), 3)


if __name__ == "__main__":
    unittest.main()
