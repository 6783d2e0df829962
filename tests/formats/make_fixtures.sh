#!/usr/bin/env bash
# usage: tests/formats/make_fixtures.sh PROGRAM OUT
#
# Makes, in the new folder OUT, what users keep and what it must give in every later release.
# Once a release has shipped with a folder of fixtures, that folder never changes.
set -euo pipefail

if (($# != 2)) || [[ -e $2 ]]; then
  echo "usage: $0 PROGRAM OUT, where OUT does not exist" >&2
  exit 2
fi
program=$(realpath "$1")
out=$(realpath --canonicalize-missing "$2")
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
export HINDSIGHT_CACHE=$work/cache LC_ALL=C
mkdir -p "$work"/kept/{shop,links,tags,expected}
cd "$work/kept"

# 48 people in three groups, who mostly know their own. The features overlap between the groups.
write_sources() {
  local node group labels=(buyer seller "café") splits=(train train val test)
  echo id,age,spend,visits,label,split >shop/nodes.csv
  echo source,target,weight,years >shop/edges.csv
  echo node,feature,value >tags/words.csv
  echo id,city,buys,sells >tags/labels.csv
  for ((node = 0; node < 48; ++node)); do
    group=$((node % 3))
    printf 'p%02d,%d.5,%d.25,%d,%s,%s\n' "$node" $((group + node * 7 % 5 / 3)) \
      $((group == 1 ? 2 : node % 2)) $((node * 5 % 7 - 3)) "${labels[group]}" \
      "${splits[node % 4]}" >>shop/nodes.csv
    printf 'p%02d,p%02d,1.5,%d\n' "$node" $(((node + 3) % 48)) $((node % 5)) >>shop/edges.csv
    printf 'p%02d,p%02d,0.25,%d\n' "$node" $(((node + (node % 4 ? 9 : 7)) % 48)) 7 >>shop/edges.csv
    printf 'p%02d,%d,0.3\n' "$node" "$group" "$node" $((63 - node % 11)) >>tags/words.csv
    printf 'p%02d,%d,%d,%d\n' "$node" $((node % 5 * 1000)) $((group != 1)) $((group != 0)) \
      >>tags/labels.csv
  done
  cut -d, -f1,2 shop/edges.csv >links/edges.csv
  cut -d, -f1,5,6 shop/nodes.csv >links/labels.csv
}

machine=(--device cpu --threads 1)
small=(--hidden 4 --lr 0.05 --batch-size 2 "${machine[@]}")

# stopped NAME EPOCHS ARGS...: a run whose output fails in the epoch after EPOCHS, as on a full
# disk. Unlike a signal, that stops it at the same step every time.
stopped() {
  local name=$1 epochs=$2 room
  shift 2
  "$program" train "$@" --json >"expected/$name.jsonl"
  room=$(($(head -n "$epochs" "expected/$name.jsonl" | wc -c) + 100))
  truncate --size $((2 ** 30 - room)) "$work/full"
  if (ulimit -f $((2 ** 20)) && "$program" train "$@" --out "$name" --json >>"$work/full"); then
    echo "$name did not stop" >&2
    exit 1
  fi
  (($(wc -l <"$name/metrics.jsonl") == epochs + 1))
}

expect_predictions() {
  "$program" predict "$1" "$2" --out "expected/$1.csv"
  "$program" predict "$1" "$2" --out "expected/$1.npy"
}

write_sources
"$program" import shop --out dataset --attribute-columns years --parts 6

"$program" train dataset --out finished --model gin --layers 2 --epochs 12 --standardize-features \
  "${small[@]}"
expect_predictions finished dataset

# Stopped after an epoch without an evaluation, so that its checkpoint has the histories.
stopped unfinished 5 dataset --model sage --epochs 9 --eval-every 3 --gradient-histories \
  --average-weights --dropout 0.25 "${small[@]}"
expect_predictions unfinished dataset

# Its source is cut anew on resuming. Propagation needs no METIS, whose cuts differ between builds.
stopped embeddings 3 links --model gcn --epochs 6 --embedding-dim 4 --parts 4 \
  --partitioner propagation "${small[@]}"
expect_predictions embeddings links

# The other models, on sparse 16-bit features, id features and several labels.
"$program" import --edges shop/edges.csv --features tags/words.csv --labels tags/labels.csv \
  --label-column buys,sells --id-features city --feature-dtype fp16 --parts 6 --out tagged
rm -r tags
other_model() {
  "$program" train tagged --out "$1" --model "$@" --layers 2 --epochs 2 --embedding-dim 2 \
    "${small[@]}"
  expect_predictions "$1" tagged
  rm "$1/weights.pt"
}
other_model gat --heads 2 --batch-norm
other_model appnp --optimizer sgd --momentum 0.5
other_model gcn2 --jumping-knowledge
other_model pna --aggregators max --scalers amplification
other_model sage-jk --fanout 2

cat >sweep.toml <<'END'
data = "dataset"
set = { hidden = 4, epochs = 3, batch-size = 2, device = "cpu", threads = 1 }
grid.lr = [0.001, 0.1]
END
"$program" sweep sweep.toml --out sweep --json >expected/sweep.jsonl

# Nothing reads these again, and the rest must not tell of the machine that made it.
find . \( -name report.html -o -name 'results.*' -o -name '*.log' -o -name '*.lock' \) -delete
find . \( -name run.json -o -name sweep.jsonl \) -exec sed -i -E \
  -e "s|$work/kept/||g" -e 's/^( "(system|cpu)": )".*"/\1"unknown"/' {} +
if grep -rlF "$work" .; then
  echo "those files hold a path of this machine" >&2
  exit 1
fi
mkdir -p "$(dirname "$out")"
cp -r . "$out"
