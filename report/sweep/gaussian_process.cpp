#include "report/sweep/gaussian_process.h"

#include <gsl/gsl_linalg.h>

#include <cmath>
#include <numeric>

namespace vgrid::sweep {

GaussianProcess::GaussianProcess(std::vector<Observation> observations, std::vector<bool> unordered)
    : observations_(std::move(observations)),
      unordered_(std::move(unordered)),
      lengths_(unordered_.size(), 0.6) {
  const auto count = static_cast<double>(observations_.size());
  for (const Observation& one : observations_) mean_ += one.value / count;
  double spread = 0;
  for (const Observation& one : observations_) spread += std::pow(one.value - mean_, 2) / count;
  if (spread > 0) variance_ = spread;
  double best = fit();
  for (const double step : {2.0, 2.0, 1.4}) {
    for (double& length : lengths_) {
      const double before = length;
      double chosen = before;
      for (const double tried : {before * step, before / step}) {
        length = tried;
        if (const double likelihood = fit(); likelihood > best)
          std::tie(best, chosen) = std::pair(likelihood, tried);
      }
      length = chosen;
    }
  }
  fit();
}

double GaussianProcess::correlation(const Position& a, const Position& b) const {
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    squares += std::pow((unordered_[i] ? (a[i] != b[i] ? 0.7 : 0) : a[i] - b[i]) / lengths_[i], 2);
  const double distance = std::sqrt(5 * squares);
  return (1 + distance + distance * distance / 3) * std::exp(-distance);
}

double GaussianProcess::fit() {
  // A little roughness lets a metric have steps, and keeps the matrix positive definite.
  constexpr double kRoughness = 1e-5;
  const std::size_t count = observations_.size();
  factor_.resize(count * count);
  std::vector<double> residuals;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      factor_[i * count + j] = correlation(observations_[i].position, observations_[j].position);
    factor_[i * count + i] += kRoughness + observations_[i].variance / variance_;
    residuals.push_back((observations_[i].value - mean_) / std::sqrt(variance_));
  }
  weights_ = residuals;
  gsl_matrix_view matrix = gsl_matrix_view_array(factor_.data(), count, count);
  gsl_vector_view weights = gsl_vector_view_array(weights_.data(), count);
  gsl_linalg_cholesky_decomp1(&matrix.matrix);
  gsl_linalg_cholesky_svx(&matrix.matrix, &weights.vector);
  const auto size = static_cast<double>(count);
  amplitude_ =
      (std::inner_product(residuals.begin(), residuals.end(), weights_.begin(), 0.0) + 1) / (size + 1);
  double likelihood = -size / 2 * std::log(amplitude_);
  for (std::size_t i = 0; i < count; ++i) likelihood -= std::log(factor_[i * count + i]);
  // Few observations say little about the lengths, so ordinary ones are favoured.
  for (const double length : lengths_) likelihood -= std::pow(std::log(length / 0.6), 2) / 2;
  return likelihood;
}

GaussianProcess::Prediction GaussianProcess::predict(const Position& position) const {
  const std::size_t count = observations_.size();
  std::vector<double> links;
  links.reserve(count);
  for (const Observation& one : observations_) links.push_back(correlation(position, one.position));
  const double mean = std::inner_product(links.begin(), links.end(), weights_.begin(), 0.0);
  const gsl_matrix_const_view matrix = gsl_matrix_const_view_array(factor_.data(), count, count);
  gsl_vector_view solved = gsl_vector_view_array(links.data(), count);
  gsl_blas_dtrsv(CblasLower, CblasNoTrans, CblasNonUnit, &matrix.matrix, &solved.vector);
  const double unexplained = 1 - std::inner_product(links.begin(), links.end(), links.begin(), 0.0);
  return {mean_ + mean * std::sqrt(variance_),
          std::sqrt(std::max(unexplained, 1e-12) * amplitude_ * variance_)};
}

}  // namespace vgrid::sweep
