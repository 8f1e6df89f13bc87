// Predicts a metric at combinations that have not been run, from those that have. This is kriging with a
// Matérn kernel, whose length in each dimension is the one that makes the observations most likely.
#pragma once

#include <vector>

namespace vgrid::sweep {

/// A combination's place in each dimension, from 0 to 1.
using Position = std::vector<double>;

class GaussianProcess {
 public:
  struct Observation {
    Position position;
    double value;
    /// Of the value's error.
    double variance;
  };
  struct Prediction {
    double mean;
    double deviation;
  };

  /// In a dimension that is `unordered`, all values are equally far apart. There must be an observation.
  GaussianProcess(std::vector<Observation> observations, std::vector<bool> unordered);

  Prediction predict(const Position& position) const;

 private:
  double correlation(const Position& a, const Position& b) const;
  /// Returns the logarithm of how likely the present lengths are.
  double fit();

  std::vector<Observation> observations_;
  std::vector<bool> unordered_;
  std::vector<double> lengths_;
  double mean_ = 0;
  double variance_ = 1;
  /// Of the signal, as a multiple of `variance_`.
  double amplitude_ = 1;
  /// The Cholesky factor of the observations' correlations, by rows.
  std::vector<double> factor_;
  std::vector<double> weights_;
};

}  // namespace vgrid::sweep
