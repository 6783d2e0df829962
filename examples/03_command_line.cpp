// A model of your own with options of its own, and the whole command line for it:
//
//   03_command_line train DATA --reduce max --gates 4 --out my/run
//   03_command_line predict my/run DATA --out predictions.csv

#include <hindsight/cli/cli.h>
#include <hindsight/models/hindsight.h>

namespace {

using namespace hindsight;

// Two layers, in which a learned gate on each edge decides how much of a message passes.
class Gated : public ScalableGNN {
 public:
  struct Options {
    int64_t hidden = 32;
    int64_t gates = 2;
    Reduce reduce = Reduce::kMean;

    void declare(OptionList& options) {
      options.add("hidden", hidden, "Width between layers", 1, 4096);
      options.add("gates", gates, "Gates on an edge, each for a row of that width", 1, 64);
      options.choice("reduce", reduce, {"sum", "mean", "max"}, "How gated messages are combined");
    }
  };

  Gated(const DataShape& shape, const Options& options)
      : ScalableGNN({.history_widths = {options.hidden}}),
        reduce_(options.reduce),
        first_(register_module("first", SageConv(shape.features, options.hidden))),
        gate_(register_module("gate", Linear(options.hidden, options.gates))),
        last_(
            register_module("last", Linear((options.gates + 1) * options.hidden, shape.classes))) {}

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& /*state*/) override {
    if (layer == 0) return first_(x, graph, Ending::relu());
    const torch::Tensor sources = gather_sources(x, graph);
    const torch::Tensor gates = gate_(sources - gather_targets(x.own(), graph)).sigmoid();
    const torch::Tensor messages = (gates.unsqueeze(2) * sources.unsqueeze(1)).flatten(1);
    return last_(torch::cat({x.own(), scatter(messages, graph, reduce_)}, 1));
  }

 private:
  Reduce reduce_;
  SageConv first_;
  Linear gate_;
  Linear last_;
};

}  // namespace

int main(int argc, char** argv) {
  return run_cli(argc, argv, ModelRegistry().add<Gated>("gated").add(ready_models()));
}
