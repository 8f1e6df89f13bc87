#include "coordinator/cluster/records.h"

#include "core/packing.h"

namespace vgrid {

VGRID_FIELDS(Series::Span, start, end, means)
VGRID_FIELDS(ProcessRecord, host, number, parent, instance, pid, command, program, start, end, exit, cpu_time,
             activity)
VGRID_FIELDS(InstanceRecord, instance, through, activity)
VGRID_FIELDS(ConnectionRecord, host, number, process, instance, ends, outgoing, start, established, end, sent,
             received, retransmissions, error)
VGRID_FIELDS(HostRecord, host, cores, disks, file_systems, shared_bytes, serving_time)
VGRID_FIELDS(LinkRecord, link, from_a, worker, traffic, background_bytes)
VGRID_FIELDS(Uptime, before, since, is_up, load)
VGRID_FIELDS(UptimeRecord, owner, uptime)
VGRID_FIELDS(Blocked, node, by, protocol, source, destination, port)
VGRID_FIELDS(BlockRecord, what, first, last, packets)
VGRID_FIELDS(ProgramRecord, path, hash, size)
VGRID_FIELDS(WorkerRecord, worker, machine, processor, kernel, core, flop_rate, call_overhead, wall_time,
             own_cpu_time, guests_cpu_time, peak_memory, events, turns)

}  // namespace vgrid

namespace vgrid::cluster {
namespace {

enum class Record : std::uint8_t {
  start,
  exit,
  delivery,
  output,
  memory_kill,
  measurement,
  warning,
  unrepeatable,
  call
};

/// Reads the arguments of a record, and calls `action` with `first` and them.
template <class... Arguments, class Action, class... First>
void pass_on(cereal::BinaryInputArchive& archive, const Action& action, First&... first) {
  std::tuple<Arguments...> arguments;
  std::apply(archive, arguments);
  std::apply(action, std::tuple_cat(std::tie(first...), std::move(arguments)));
}

}  // namespace

struct RecordBuffer::Stream {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive add{bytes};
};

RecordBuffer::RecordBuffer() : stream_(std::make_unique<Stream>()) {}
RecordBuffer::~RecordBuffer() = default;

void RecordBuffer::process_started(HostId host, Instant at, int pid) {
  stream_->add(Record::start, host, at, pid);
}

void RecordBuffer::process_exited(HostId host, Instant at, int pid, int wait_status) {
  stream_->add(Record::exit, host, at, pid, wait_status);
}

void RecordBuffer::delivered(HostId host, Instant at, const FourTuple& ends, Bytes size) {
  stream_->add(Record::delivery, host, at, ends, size);
}

void RecordBuffer::output(HostId host, Instant at, InstanceId instance, Channel channel,
                          std::string_view bytes) {
  stream_->add(Record::output, host, at, instance, channel, std::string(bytes));
}

void RecordBuffer::killed_for_memory(HostId host, Instant at, int pid, const std::string& program,
                                     Bytes size) {
  stream_->add(Record::memory_kill, host, at, pid, program, size);
}

void RecordBuffer::measured(Measurement measurement) { stream_->add(Record::measurement, measurement); }

void RecordBuffer::warn(const std::string& text) { stream_->add(Record::warning, text); }
void RecordBuffer::not_repeatable(const std::string& reason) { stream_->add(Record::unrepeatable, reason); }
void RecordBuffer::trace(HostId host, Instant at, const std::string& line) {
  stream_->add(Record::call, host, at, line);
}

std::string RecordBuffer::take() {
  return std::move(std::exchange(stream_, std::make_unique<Stream>())->bytes).str();
}

void replay(std::string records, Recorder& recorder, const RunOptions& options) {
  using std::string;
  std::istringstream bytes(std::move(records));
  cereal::BinaryInputArchive in(bytes);
  for (Record kind{}; bytes.peek() != EOF;) {
    in(kind);
    switch (kind) {
      case Record::start:
        pass_on<HostId, Instant, int>(in, &Recorder::process_started, recorder);
        break;
      case Record::exit:
        pass_on<HostId, Instant, int, int>(in, &Recorder::process_exited, recorder);
        break;
      case Record::delivery:
        pass_on<HostId, Instant, FourTuple, Bytes>(in, &Recorder::delivered, recorder);
        break;
      case Record::output:
        pass_on<HostId, Instant, InstanceId, Channel, string>(in, &Recorder::output, recorder);
        break;
      case Record::memory_kill:
        pass_on<HostId, Instant, int, string, Bytes>(in, &Recorder::killed_for_memory, recorder);
        break;
      case Record::measurement:
        pass_on<Measurement>(in, &Recorder::measured, recorder);
        break;
      case Record::warning:
        pass_on<string>(in, &Recorder::warn, recorder);
        break;
      case Record::unrepeatable:
        pass_on<string>(in, &Recorder::not_repeatable, recorder);
        break;
      case Record::call:
        pass_on<HostId, Instant, string>(in, options.trace);
        break;
    }
  }
}

}  // namespace vgrid::cluster
