#include <cmath>

#include <Eigen/Core>
#include <Eigen/Eigenvalues>

#include <hindsight/engine/probes/spectral_norm.h>

namespace hindsight {
namespace {

// Makes `last` the unit vector along `product - share * last`, and returns that one's length.
double advance(std::vector<float>& last, std::vector<float> product, double share) {
  Eigen::Map<Eigen::VectorXf> next(product.data(), std::ssize(product));
  if (share != 0)
    next -= static_cast<float>(share) * Eigen::Map<Eigen::VectorXf>(last.data(), next.size());
  const double length = next.cast<double>().norm();
  if (length > 0) next /= static_cast<float>(length);
  last = std::move(product);
  return length;
}

}  // namespace

double spectral_norm(const LinearMap& map, int steps, RandomKey key) {
  Random random(key);
  std::vector<float> start(map.columns);
  for (float& value : start) value = static_cast<float>(random.uniform() - 0.5);
  std::vector<float> right;
  std::vector<float> left;
  advance(right, std::move(start), 0);

  // The Gram matrix of the bidiagonal one is tridiagonal.
  Eigen::VectorXd diagonal = Eigen::VectorXd::Zero(steps);
  Eigen::VectorXd beside = Eigen::VectorXd::Zero(steps - 1);
  double beta = 0;
  for (int step = 0; step < steps; ++step) {
    const double alpha = advance(left, map.times(right), beta);
    if (step > 0) beside[step - 1] = alpha * beta;
    beta = advance(right, map.transposed_times(left), alpha);
    diagonal[step] = (alpha * alpha) + (beta * beta);
    if (!std::isfinite(diagonal[step])) return NAN;
    if (beta <= 1e-3 * alpha) break;  // What is left is rounding.
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(diagonal, beside, Eigen::EigenvaluesOnly);
  return std::sqrt(solver.eigenvalues().maxCoeff());
}

}  // namespace hindsight
