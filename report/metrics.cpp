#include "report/metrics.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid {
namespace {

/// Makes one number of many.
class Reduction {
 public:
  explicit Reduction(Metric::Choice choice) : choice_(choice) {}

  void add(double number) {
    using enum Metric::Choice;
    if (count_++ == 0 || choice_ == last) {
      value_ = number;
    } else if (choice_ == mean || choice_ == sum) {
      value_ += number;
    } else if (choice_ != first) {
      value_ = choice_ == min ? std::min(value_, number) : std::max(value_, number);
    }
  }

  std::optional<double> result() const {
    if (count_ == 0) return std::nullopt;
    return choice_ == Metric::Choice::mean ? value_ / count_ : value_;
  }

 private:
  Metric::Choice choice_;
  double value_ = 0;
  double count_ = 0;
};

std::optional<double> search_log(const Metric& metric, const RE2& pattern, const std::filesystem::path& log,
                                 bool may_be_cut_off) {
  Reduction matches(metric.take);
  std::ifstream file(log, std::ios::binary);
  for (std::string text; std::getline(file, text);) {
    // A progress display ends each of its lines with a carriage return alone.
    if (may_be_cut_off && file.eof()) text.erase(text.rfind('\r') + 1);
    for (const std::string_view line : split(text, '\r')) {
      std::array<re2::StringPiece, 2> found;
      for (std::size_t from = 0;
           from < line.size() &&
           pattern.Match({line.data(), line.size()}, from, line.size(), RE2::UNANCHORED, found.data(), 2);
           from = std::max<std::size_t>(found[0].end() - line.data(), from + 1)) {
        const std::string_view digits = trimmed({found[1].data(), found[1].size()});
        const auto number = to_number(digits);
        if (!number)
          throw InputError(fmt::format("its pattern took {:?}, which is no number", digits.substr(0, 40)));
        matches.add(*number);
      }
    }
  }
  return matches.result();
}

double from_output(const Metric& metric, const RunReport& report, const ResultsFolder& folder) {
  const RE2 pattern(*metric.pattern);
  Reduction values(metric.combine);
  for (const Instance& instance : report.instances) {
    if (instance.task->name != metric.task) continue;
    const auto log = folder.log_of(instance, metric.in_errors ? Channel::err : Channel::out);
    const bool was_killed = instance.exit.value_or(128) >= 128;
    if (const auto value = search_log(metric, pattern, log, was_killed)) values.add(*value);
  }
  if (const auto value = values.result()) return *value;
  throw InputError(fmt::format("no whole line in the {} of {} matches",
                               metric.in_errors ? "stderr" : "stdout", metric.task));
}

double time_taken(const Metric& metric, const RunReport& report) {
  Instant start = kNever;
  Instant end{};
  for (const Instance& instance : report.instances) {
    if (instance.task->name != metric.task) continue;
    if (!instance.end) throw InputError(metric.task + " did not end");
    start = std::min(start, *instance.start);
    end = std::max(end, *instance.end);
  }
  return to_seconds(end - start);
}

}  // namespace

std::vector<MetricValue> take_metrics(const Experiment& experiment, const RunReport& report,
                                      const ResultsFolder& folder) {
  std::vector<MetricValue> values;
  for (const Metric& metric : experiment.metrics) {
    try {
      values.push_back(
          {&metric, metric.pattern ? from_output(metric, report, folder) : time_taken(metric, report)});
    } catch (const InputError& error) {
      values.push_back({&metric, std::nullopt, error.what()});
    }
  }
  return values;
}

std::optional<std::string> find_broken_bound(const std::vector<MetricValue>& values) {
  for (const auto& [metric, value, problem] : values) {
    if (!metric->at_least && !metric->at_most) continue;
    if (!value) return fmt::format("the metric {} has a bound and no value: {}", metric->name, problem);
    if (metric->at_least && *value < *metric->at_least)
      return fmt::format("the metric {} must be at least {}, and is {}", metric->name, *metric->at_least,
                         *value);
    if (metric->at_most && *value > *metric->at_most)
      return fmt::format("the metric {} must be at most {}, and is {}", metric->name, *metric->at_most,
                         *value);
  }
  return std::nullopt;
}

}  // namespace vgrid
