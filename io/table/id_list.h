#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <hindsight/core/ids.h>
#include <hindsight/io/dataset.h>

namespace hindsight {

/// Reads a text file with one node id, from 0 to `num_nodes - 1`, on each line. Blank lines, `#`
/// comments, quotes and all that LineReader takes are allowed. Errors name the line.
std::vector<NodeId> read_id_list(const std::filesystem::path& path, NodeId num_nodes,
                                 const std::string& encoding = "");
/// The same for ids that are text. A line is a comment only if it is no node's id.
std::vector<NodeId> read_id_list(const std::filesystem::path& path, const NodeNames& names,
                                 const std::string& encoding = "");

}  // namespace hindsight
