// What the processes of a spread run say to each other.
//
// The *head* is the vgrid that the user started. It keeps the results, and knows no MPI. The *members* are
// the MPI ranks, each a `vgrid-worker`. Rank 0 runs beside the head, and passes on the letters between the
// head and all members. It is a worker too, unless the head has launched the ranks itself.
#pragma once

#include "coordinator/run.h"

namespace vgrid::crew {

/// The first two keep their numbers and form in every version, so that different versions can be refused.
enum class Topic {
  // To the head.
  hello,  ///< The version and the machine's name, on two lines.
  // From the head.
  dismissal,  ///< "in order" if every member is there to end MPI.
  survey,
  input,  ///< A piece of an archive, or nothing at its end.
  orders,
  halt,
  more_results,
  // To the head.
  beat,
  findings,
  more_input,
  news,
  results,  ///< As `input`.
  farewell,
  // Between members.
  pulse,
  round,
};

constexpr bool is_for_head(Topic topic) {
  return topic == Topic::hello || (topic >= Topic::beat && topic <= Topic::farewell);
}

struct Letter {
  /// The member that it is for or from.
  int rank;
  Topic topic;
  std::string bytes;
};

constexpr std::string_view kInOrder = "in order";
constexpr Duration kBeatPeriod = 1s;
/// The head gives up a member that has missed this many beats. A member gives up the run a little later.
constexpr int kMostMissedBeats = 15;
/// Pieces of an archive that may be on their way.
constexpr std::size_t kPiecesInFlight = 8;

/// Asks a worker whether it can do its share, and what it sees of the head's files.
struct Survey {
  std::string experiment;
  Share share;
  int first_rank;
  /// It is the first worker on its machine, and speaks for that.
  bool leads;
  bool calibrates;
  std::string head_machine;
  /// A file in the results folder, with a name that nothing else has.
  std::filesystem::path token;
  /// That of the input folder, if it is on the same file system as the token.
  std::optional<std::uint64_t> input_inode;
};

struct Findings {
  std::optional<std::string> problem;
  bool is_input_problem = false;
  bool sees_results = false;
  bool sees_input = false;
  bool sees_steps = false;
  /// Where a leader keeps its machine's copies.
  std::filesystem::path scratch;
  double flop_rate = 0;
};

struct Orders {
  std::filesystem::path input;
  RunFolders folders;
  Captures captures;
  bool traces_calls;
  double machine_speed;
  bool allows_fast_path;
  bool skips_loops;
  std::size_t detail;
};

/// How far one instance has come.
struct InstanceState {
  InstanceId id;
  std::optional<Instant> start;
  std::optional<Instant> ready;
  std::optional<Instant> end;
  std::optional<int> exit;
  Duration cpu_time;
  Uncertainty uncertain;
  std::map<InstanceId, Usage> for_jobs;
  bool operator==(const InstanceState&) const = default;
};

struct News {
  std::string records;
  /// Those that have changed.
  std::vector<InstanceState> instances;
  Instant now;
  std::size_t jobs_ended;
};

/// A worker's last letter.
struct Farewell {
  RunReport::Status status;
  bool machine_failed;
  std::string reason;
  std::optional<InstanceId> culprit;
  std::vector<std::string> waiting;
  Instant end;
  WorkerReport effort;
};

/// For the five structs that are a letter's bytes.
template <class Content>
std::string write(const Content& content);
template <class Content>
Content read(std::string bytes);

}  // namespace vgrid::crew
