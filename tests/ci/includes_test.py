"""The check of includes finds each kind of fault, and nothing else."""

import tempfile
import unittest
from pathlib import Path

from includes import findings

LISTS = {
    "core/CMakeLists.txt": "hindsight_public_headers(\n  graph.h ids.h)",
    "io/CMakeLists.txt": "hindsight_public_headers(text/names.h)",
}


def check(file, included):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {**LISTS, file: f"// A file.\n#include {included}\n"}.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return list(findings(Path(folder)))


class Includes(unittest.TestCase):
    def test_sound_ones_pass(self):
        for file, included in [
            ("io/load.cpp", "<hindsight/core/csr.h>"),
            ("io/text/names.h", "<hindsight/core/ids.h>"),
            ("io/labels/splits.cpp", "<hindsight/io/labels/classes.h>"),
            ("io/labels/splits.cpp", "<hindsight/io/text/words.h>"),
            ("io/labels/splits.cpp", "<hindsight/io/stored/graph_source.h>"),
            ("io/loose.cpp", "<hindsight/io/loading/formats.h>"),
            ("kernels/cpu/tiles.cpp", "<hindsight/kernels/front.h>"),
            ("kernels/rows.h", "<ATen/core/Tensor.h>"),
            ("models/gin.h", "<hindsight/io/text/names.h>"),
            ("bench/main.cpp", "<hindsight/cli/console.h>"),
            ("examples/01.cpp", '"conv.h"'),
        ]:
            with self.subTest(file=file):
                self.assertEqual(check(file, included), [])

    def test_each_fault_is_named_with_its_line(self):
        for file, included, reason in [
            ("core/csr.cpp", "<hindsight/io/load.h>", "may not include from io/"),
            ("kernels/cuda/launch.cu", "<hindsight/engine/graph/batch.h>", "may not include"),
            ("cli/cli.cpp", "<hindsight/bench/program.h>", "may not include"),
            ("bench/main.cpp", "<hindsight/tests/support/devices.h>", "may not include"),
            ("core/csr.cpp", '"../io/load.h"', "write it as"),
            ("io/text/words.cpp", "<hindsight/io/labels/classes.h>", "comes later"),
            ("io/labels/splits.cpp", "<hindsight/io/stored/manifest.h>", "comes later"),
            ("io/stored/graph_source.h", "<hindsight/io/stored/manifest.h>", "comes later"),
            ("io/loading/formats.cpp", "<hindsight/io/loose.h>", "comes later"),
            ("io/dataset.h", "<hindsight/io/disk/disk.h>", "comes later"),
            ("partition/stats.cpp", "<torch/torch.h>", "free of LibTorch"),
            ("io/text/names.h", "<hindsight/core/csr.h>", "private"),
            ("models/gin.cpp", "<hindsight/core/csr.h>", "private"),
        ]:
            with self.subTest(file=file, included=included):
                [finding] = check(file, included)
                self.assertTrue(finding.startswith(f"{file}:2: "), finding)
                self.assertIn(reason, finding)

    def test_a_new_room_must_get_a_place(self):
        [finding] = check("io/attic/boxes.cpp", "<vector>")
        self.assertIn("missing from ROOMS", finding)


if __name__ == "__main__":
    unittest.main()
