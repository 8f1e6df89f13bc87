// What a worker measures of a run. Each is given to the Recorder when it is complete, and at each periodic
// flush before that, so a later one of the same thing replaces the earlier.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "core/address.h"
#include "core/ids.h"
#include "core/series.h"
#include "core/uptime.h"

namespace vgrid {

// The quantities of each kind of series, by their places in its levels.
namespace quantity {
/// Shares of the time. The rest is spent waiting for anything else.
enum OfActivity { computing, core_wait, disk_wait, network_wait };
enum OfHost { busy_cores, run_queue };
/// The bytes are for each second.
enum OfDisk { disk_use, bytes_read, bytes_written, requests };
enum OfLink { use, bits_per_second, queue_bytes, drops };
}  // namespace quantity

struct ProcessRecord {
  HostId host;
  /// Counts the host's processes, as pids are used again.
  std::uint64_t number;
  std::optional<std::uint64_t> parent;
  InstanceId instance;
  int pid;
  std::string command;
  /// The hash of its program.
  std::string program;
  Instant start;
  std::optional<Instant> end;
  std::optional<int> exit;
  Duration cpu_time{};
  Spans activity;
};

struct InstanceRecord {
  InstanceId instance;
  /// The instance itself, or a service that has started these processes for it.
  InstanceId through;
  Spans activity;
};

/// One end of a TCP connection.
struct ConnectionRecord {
  HostId host;
  /// Counts the host's connections.
  std::uint64_t number;
  /// What connected or accepted.
  std::uint64_t process;
  InstanceId instance;
  FourTuple ends;
  bool outgoing;
  Instant start;
  std::optional<Instant> established;
  std::optional<Instant> end;
  Bytes sent;
  Bytes received;
  std::uint32_t retransmissions = 0;
  int error = 0;
};

struct HostRecord {
  HostId host;
  Spans cores;
  /// By their mount points.
  std::map<std::string, Spans> disks;
  /// Those that it serves, by their places in the experiment. The quantities are those of a disk.
  std::map<std::size_t, Spans> file_systems;
  /// What it has got from other hosts by /grid/shared.
  Bytes shared_bytes;
  /// The time that its cores have spent on serving file systems.
  Duration serving_time{};
};

/// What one worker has put on one direction of a link.
struct LinkRecord {
  LinkId link;
  bool from_a;
  std::size_t worker;
  Spans traffic;
  /// The part of that which is the experiment's `traffic`.
  double background_bytes = 0;
};

/// For a host or link that has a power or a price, and that the run has changed.
struct UptimeRecord {
  std::variant<HostId, LinkId> owner;
  Uptime uptime;
};

/// Packets of one kind that a site's edge or a host's own filter has stopped.
struct Blocked {
  /// `no_state` is for a packet from the middle of a connection that the edge does not know, or has
  /// forgotten.
  enum class By { firewall, nat, no_state, host_filter };
  NodeId node;
  By by;
  std::uint8_t protocol;
  IpAddress source;
  IpAddress destination;
  std::uint16_t port;
  auto operator<=>(const Blocked&) const = default;
};

struct BlockRecord {
  Blocked what;
  Instant first;
  Instant last;
  std::uint64_t packets = 0;
};

struct ProgramRecord {
  std::string path;
  std::string hash;
  Bytes size;
  auto operator<=>(const ProgramRecord&) const = default;
};

/// A worker's machine, and what the run has cost it in real time.
struct WorkerRecord {
  std::size_t worker;
  std::string machine;
  std::string processor;
  std::string kernel;
  int core;
  double flop_rate;
  /// What is taken off a guest's time for each intercepted call, where that is measured.
  std::optional<Duration> call_overhead;
  Duration wall_time;
  Duration own_cpu_time;
  Duration guests_cpu_time;
  Bytes peak_memory;
  std::uint64_t events;
  std::uint64_t turns;
};

using Measurement = std::variant<ProcessRecord, InstanceRecord, ConnectionRecord, HostRecord, LinkRecord,
                                 BlockRecord, ProgramRecord, WorkerRecord, UptimeRecord>;

}  // namespace vgrid
