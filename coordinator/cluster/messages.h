// What the processes of a run on several workers say to each other.
//
// The *controller* is the vgrid that the user started. It keeps the results, and knows no MPI. Each MPI
// *rank* is a `vgrid-worker`. Rank 0 runs beside the controller, and passes on the messages between the
// controller and all ranks. It is a worker too, unless the controller has launched the ranks itself.
#pragma once

#include "coordinator/run/run.h"

namespace vgrid::cluster {

/// The first two keep their numbers and form in every version, so that different versions can be refused.
enum class MessageType {
  // To the controller.
  hello,  ///< The version and the machine's name, on two lines.
  // From the controller.
  shutdown,  ///< "in order" if every member is there to end MPI.
  preflight,
  input,  ///< A piece of an archive, or nothing at its end.
  configuration,
  halt,
  more_results,
  // To the controller.
  heartbeat,
  preflight_reply,
  more_input,
  progress,
  results,  ///< As `input`.
  final_report,
  // Between ranks.
  controller_heartbeat,
  reduction,
  remote_events,
};

constexpr bool is_for_controller(MessageType type) {
  return type == MessageType::hello || (type >= MessageType::heartbeat && type <= MessageType::final_report);
}

struct Message {
  /// The rank that it is for or from.
  int rank;
  MessageType type;
  std::string bytes;
};

constexpr std::string_view kInOrder = "in order";
constexpr Duration kHeartbeatPeriod = 1s;
/// The controller gives up a rank that has missed this many heartbeats. A rank gives up the run a little
/// later.
constexpr int kMostMissedHeartbeats = 15;
/// Pieces of an archive that may be on their way.
constexpr std::size_t kPiecesInFlight = 8;

/// Asks a worker whether it can do its share, and what it sees of the controller's files.
struct PreflightRequest {
  std::string experiment;
  Share share;
  int first_rank;
  /// It is the first worker on its machine, and so measures that machine and receives its files.
  bool leads;
  bool calibrates;
  std::string controller_machine;
  /// A file in the results folder, with a name that nothing else has.
  std::filesystem::path token;
  /// That of the input folder, if it is on the same file system as the token.
  std::optional<std::uint64_t> input_inode;
};

struct PreflightReply {
  std::optional<std::string> problem;
  bool is_input_problem = false;
  bool sees_results = false;
  bool sees_input = false;
  bool sees_steps = false;
  /// Where a leader keeps its machine's copies.
  std::filesystem::path scratch;
  double flop_rate = 0;
};

struct RunConfiguration {
  std::filesystem::path input;
  RunFolders folders;
  Captures captures;
  bool traces_calls;
  double machine_speed;
  bool allows_fast_path;
  bool skips_loops;
  bool has_trains;
  std::size_t detail;
  bool keeps_files;
  std::optional<std::filesystem::path> replayed;
};

/// How far one instance has come.
struct InstanceState {
  InstanceId id;
  std::optional<Instant> start;
  std::optional<Instant> ready;
  std::optional<Instant> end;
  std::optional<int> exit;
  int restarts;
  Duration cpu_time;
  Uncertainty uncertain;
  std::map<InstanceId, Usage> for_jobs;
  bool operator==(const InstanceState&) const = default;
};

struct Progress {
  std::string records;
  /// Those that have changed.
  std::vector<InstanceState> instances;
  Instant now;
  std::size_t jobs_ended;
};

/// A worker's last message.
struct FinalReport {
  RunReport::Status status;
  bool machine_failed;
  std::string reason;
  std::optional<InstanceId> culprit;
  std::vector<Waiter> waiting;
  /// Packed. Every worker has the same, so only the first sends them.
  std::string events;
  Instant end;
  WorkerReport effort;
};

/// For the five structs that are a message's bytes.
template <class Content>
std::string write(const Content& content);
template <class Content>
Content read(std::string bytes);

}  // namespace vgrid::cluster
