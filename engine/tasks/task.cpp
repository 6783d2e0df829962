
#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/tasks/task.h>

namespace hindsight {

std::shared_ptr<const Task> make_task(const Labels& labels) { return classification(labels); }

std::shared_ptr<const Task> task_of(const ClusteredGraph& graph) {
  return graph.task ? graph.task : make_task(graph.labels);
}

}  // namespace hindsight
