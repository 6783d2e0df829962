#pragma once

#include <vector>

#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {

/// A folder of .npy files with enough nodes to tell a pattern from chance, and at first no
/// features.
class NodeArraysFixture : public NpyFolderFixture {
 protected:
  static constexpr int kNodes = 300;

  NodeArraysFixture() {
    remove("x");
    put_labels([](int node) { return node % 2; });
  }

  template <typename Label>
  void put_labels(const Label& label) {
    std::vector<double> y(kNodes);
    for (int node = 0; node < kNodes; ++node) y[node] = label(node);
    put<double>("y", y);
  }

  template <typename T = double, typename Feature>
  void put_features(int width, const Feature& feature) {
    std::vector<T> x;
    for (int node = 0; node < kNodes; ++node) {
      for (int column = 0; column < width; ++column) x.push_back(feature(node, column));
    }
    put<T>("x", x, {kNodes, width});
  }
};

}  // namespace hindsight::test
