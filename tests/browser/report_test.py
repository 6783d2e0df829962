"""Opens the reports of a real sweep in Firefox. usage: report_test.py HINDSIGHT"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from selenium import webdriver

NAME = "</title><img src=x onerror=\"document.title='ran'\"> &amp; <b>é"


def open_firefox() -> webdriver.Firefox:
    tools = Path(sys.prefix) / "bin"
    options = webdriver.FirefoxOptions()
    options.binary_location = str(tools / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    # The browser has no business on the network.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    os.environ["no_proxy"] = "localhost,127.0.0.1"  # Selenium talks to the driver over HTTP.
    libraries = os.environ | {"LD_LIBRARY_PATH": str(Path(sys.prefix) / "lib")}
    driver = webdriver.FirefoxService(str(tools / "geckodriver"), env=libraries)
    return webdriver.Firefox(options, driver)


class Reports(unittest.TestCase):
    program: str
    folder: Path
    browser: webdriver.Firefox

    @classmethod
    def hindsight(cls, *arguments: str) -> int:
        environment = os.environ | {"HINDSIGHT_CACHE": str(cls.folder / "cache")}
        command = [cls.program, *arguments]
        return subprocess.run(command, cwd=cls.folder, env=environment, check=False).returncode

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        name = json.dumps(NAME)
        (cls.folder / "sweep.toml").write_text(
            f"title = {name}\ndata = '<i>graph'\nseeds = 2\n"
            f"set = {{ epochs = 6, layers = 3, published-score = 50, published-source = {name} }}\n"
            f"[[study]]\nname = {name}\ngrid.lr = [0.01, 1e30]\n"
            "[[study]]\nname = 'one epoch'\nseeds = 1\nset.epochs = 1\n"
        )
        assert cls.hindsight("generate", "sbm", "--nodes", "900", "--out", "<i>graph") == 0
        assert cls.hindsight("sweep", "sweep.toml", "--out", "out") == 1  # A setting diverges.
        cls.browser = open_firefox()
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self) -> None:
        self.browser.set_window_size(1280, 900)
        self.browser.get((self.folder / "out" / "report.html").as_uri())

    def each(self, selector: str, expression: str = "e.textContent") -> list[Any]:
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return list(self.browser.execute_script(script, selector))

    def test_names_stay_text(self) -> None:
        self.assertEqual(self.browser.title, NAME)
        self.assertEqual(self.each("h1"), [NAME])
        self.assertIn(NAME, self.each("td"))
        self.assertIn(f"Published by {NAME}", " ".join(self.each("p")))
        self.assertIn("<i>graph", " ".join(self.each("p")))
        self.assertEqual(self.each("img, script, [src], [href], [onerror], td *, p *"), [])

    def test_the_table_has_the_results(self) -> None:
        results = json.loads((self.folder / "out" / "results.json").read_text())
        test = results["studies"][0]["chosen"]["test"]
        self.assertIn(f"{100 * test['mean']:.2f} ± {100 * test['deviation']:.2f}", self.each("td"))
        self.assertIn("Failed trials: 2", self.each(".warning"))

    def test_every_mark_lies_inside_its_chart(self) -> None:
        self.assertEqual(len(self.each("svg")), 2 + 2 * 7)
        outside = self.each(
            "svg polyline, svg circle, svg text",
            """{ const a = e.getBoundingClientRect(), b = e.closest('svg').getBoundingClientRect();
                 const fits = a.left >= b.left && a.right <= b.right
                     && a.top >= b.top && a.bottom <= b.bottom;
                 return fits && a.width > 0 ? null : e.outerHTML; }""",
        )
        self.assertGreater(len(outside), 50)
        self.assertEqual([mark for mark in outside if mark], [])

    def test_it_fits_a_narrow_window(self) -> None:
        self.browser.set_window_size(500, 800)
        self.each("details", "e.open = true")
        self.assertEqual(self.each("html", "e.scrollWidth <= e.clientWidth"), [True])

    def test_a_single_run_has_one_too(self) -> None:
        self.browser.get(next(self.folder.glob("out/runs/*/report.html")).as_uri())
        self.assertTrue(self.browser.title.endswith("<i>graph"))
        self.assertEqual(len(self.each("svg")), 7)


if __name__ == "__main__":
    Reports.program = str(Path(sys.argv.pop(1)).resolve())
    unittest.main()
