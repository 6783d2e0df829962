#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/plan/method_needs.h>

namespace hindsight {

class Learner;
class ScalableGNN;
struct Objective;
struct PreparedRun;

/// What the choice of a method and of its settings rests on.
struct Problem {
  int64_t nodes = 0;
  int64_t training_nodes = 0;
  int layers = 0;

  bool has_few_labels() const { return 10 * training_nodes < nodes; }
};

/// A method at work on one model and one prepared run, which both outlive it. Ranks make the same
/// calls together.
class MethodRun {
 public:
  virtual ~MethodRun() = default;

  /// Precedes the first epoch of each `fit`. The model has the weights that are evaluated, and
  /// `resumed` is null unless they came from that checkpoint.
  virtual void start(const OpenCheckpoint* resumed) = 0;
  /// Runs the epoch `report.epoch`, and enters its loss.
  virtual void train(Learner& learner, EpochReport& report) = 0;
  /// Enters the scores of the training graph.
  virtual void evaluate(EpochReport& report) = 0;

  /// Describes its state in `checkpoint`, and returns what writes it; null if it has none.
  /// `evaluated` tells whether an evaluation has followed the last step.
  virtual PartWriter save(Checkpoint& /*checkpoint*/, bool /*evaluated*/) const { return nullptr; }
  /// Its own settings, of those that a resumed run must repeat.
  virtual std::vector<int32_t> fixed_settings() const { return {}; }

  /// What the run trains on, as in "training sage on ...".
  virtual std::string describe() const = 0;
  /// What to tell a user whose device has run out of memory. It may try smaller batches, which
  /// leaves the weights alone.
  virtual std::string memory_advice(const Objective& objective) const = 0;
};

/// A way to train. Nothing else in the engine knows which one a run has. To add one, implement
/// this in a file of its own, give it a value of Method, and list it in training_method.cpp.
class TrainingMethod : public MethodNeeds {
 public:
  /// Whether `options` set anything that only this method reads, and what to say if it goes unread.
  virtual bool asked_for(const TrainOptions& /*options*/) const { return false; }
  virtual std::string_view unused_notice() const { return {}; }
  /// `options` with what it must know before the graph is cut. Throws InputError.
  virtual TrainOptions with_defaults(TrainOptions options, const Problem& /*problem*/) const {
    return options;
  }
  /// The clusters in a batch that a run with these final options has tried; 0 if it has tried none.
  virtual int64_t tried_clusters(const TrainOptions& options) const {
    return asked_clusters(options);
  }

  /// Moves the model to its device, and gives it what it needs there, such as histories.
  virtual std::unique_ptr<MethodRun> attach(ScalableGNN& model, const PreparedRun& run) const = 0;
};

const TrainingMethod& gas_method();
const TrainingMethod& full_batch_method();
const TrainingMethod& neighbor_method();
const TrainingMethod& method_named(Method method);

/// `options` with a method and its defaults. It gives a notice for the options of any other.
TrainOptions with_method(TrainOptions options, const Problem& problem);

}  // namespace hindsight
