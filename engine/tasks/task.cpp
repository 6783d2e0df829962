
#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/graph/graph_wiring.h>
#include <hindsight/engine/tasks/task.h>

namespace hindsight {

std::shared_ptr<const Task> make_task(const Labels& labels) { return classification(labels); }

std::shared_ptr<const Task> task_of(const ClusteredGraph& graph) {
  return wiring_of(graph).task ? wiring_of(graph).task : make_task(graph.labels);
}

}  // namespace hindsight
