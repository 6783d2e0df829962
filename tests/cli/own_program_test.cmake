# A user's model with its own options, from a recipe to predictions: examples/03_command_line.cpp.
include("${CMAKE_CURRENT_LIST_DIR}/expect_status.cmake")

expect_status(0 train --help)
expect_match("${out}" "--reduce sum\\|mean\\|max.*--heads")

expect_status(0 generate sbm --nodes 600 --blocks 6 --classes 3 --signal 1 --label-noise 0
              --out graph)
file(WRITE "${SCRATCH}/mine.toml" "gates = 3\nreduce = 'sum'\n")
expect_status(0 train graph --recipe mine.toml --reduce max --epochs 5 --out run)
expect_status(0 train graph --gates 03 --epochs 10 --out run --resume --json)
expect_match("${out}" "^{\"epoch\":6,.*\"best_val\":(0\\.9|1)")
file(READ "${SCRATCH}/run/recipe.toml" recipe)
expect_match("${recipe}" "\nmodel = \"gated\"\nhidden = 32\ngates = 3\nreduce = \"max\"\n")
expect_status(0 predict run graph --out labels.csv)
expect_status(0 plan graph --gates 8)
expect_status(0 train graph --model gat --epochs 1)
file(WRITE "${SCRATCH}/sweep.toml" "data = 'graph'\nset.epochs = 2\ngrid.gates = [1, 2]\n")
expect_status(0 sweep sweep.toml --out sweep)
expect_match("${out}" "gates=1.*gates=2|gates=2.*gates=1")

expect_status(2 train graph --gates 4 --out run --resume)
expect_match("${err}" "has gates = 3")
expect_status(2 train graph --gates 65)
expect_match("${err}" "gates must be from 1 to 64")
expect_status(2 train graph --gate 1)
expect_match("${err}" "03_command_line train --help")
file(REMOVE_RECURSE "${SCRATCH}")
