#pragma once

#include <hindsight/engine/tasks/task.h>
#include <hindsight/io/dataset.h>

namespace hindsight {

/// Gives each node one class, or with `labels.multi_label` any number of them.
std::shared_ptr<const Task> classification(const Labels& labels);

}  // namespace hindsight
