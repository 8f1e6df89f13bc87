#include "report/run_recorder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/errors.h"
#include "core/random.h"

namespace vgrid {
namespace {

enum Happening : std::uint64_t { start, exit, delivery, printing };

/// A large grid has more logs than a process may have descriptors.
constexpr std::size_t kOpenFiles = 64;

bool add_once(std::vector<std::string>& texts, const std::string& text) {
  if (std::ranges::count(texts, text) > 0) return false;
  texts.push_back(text);
  return true;
}

}  // namespace

RunRecorder::RunRecorder(const Experiment& experiment, const ResultsFolder* folder, Warner warner)
    : grid_(experiment.grid),
      folder_(folder),
      warner_(std::move(warner)),
      instances_(instances_of(experiment)) {}

void RunRecorder::absorb(HostId host, Instant at, std::initializer_list<std::uint64_t> facts) {
  std::uint64_t& history = histories_[host];
  history = stable_hash({reinterpret_cast<const char*>(facts.begin()), facts.size() * sizeof(std::uint64_t)},
                        history ^ at.time_since_epoch().count());
}

void RunRecorder::process_started(HostId host, Instant at, int pid) {
  absorb(host, at, {start, static_cast<std::uint64_t>(pid)});
}

void RunRecorder::process_exited(HostId host, Instant at, int pid, int wait_status) {
  absorb(host, at, {exit, static_cast<std::uint64_t>(pid), static_cast<std::uint64_t>(wait_status)});
}

void RunRecorder::delivered(HostId host, Instant at, const FourTuple& ends, Bytes size) {
  absorb(host, at, {delivery, ends.local.port, ends.remote.address.v4().bits, ends.remote.port, size.count});
}

void RunRecorder::output(HostId host, Instant at, InstanceId instance, Channel channel,
                         std::string_view bytes) {
  absorb(host, at, {printing, index(channel), stable_hash(bytes)});
  if (folder_) append(folder_->log_of(instances_[index(instance)], channel), bytes);
}

void RunRecorder::trace(HostId host, Instant at, const std::string& line) {
  const Duration time = at.time_since_epoch();
  append(folder_->calls_of(host), fmt::format("{}.{:09} {}\n", time / 1s, (time % 1s).count(), line));
}

void RunRecorder::append(const std::filesystem::path& path, std::string_view bytes) {
  if (!open_files_.contains(path)) {
    if (open_files_.size() >= kOpenFiles) open_files_.clear();
    std::filesystem::create_directories(path.parent_path());
    open_files_[path] = Fd(checked(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                                   "write " + path.string()));
  }
  write_all(open_files_[path].get(), bytes, path.native());
}

void RunRecorder::killed_for_memory(HostId host, Instant at, int pid, const std::string& program,
                                    Bytes size) {
  memory_kills_.push_back({host, at, pid, program, size});
  warn(fmt::format("{} ran out of memory at {:g} s, and its largest process, {} (pid {}), was killed",
                   grid_.name_of(host), to_seconds(at), program, pid));
}

void RunRecorder::warn(const std::string& text) {
  if (add_once(warnings_, text)) warner_(text);
}

void RunRecorder::not_repeatable(const std::string& reason) { add_once(reasons_, reason); }

std::string RunRecorder::fingerprint() const {
  std::uint64_t sum = 0;
  for (const auto& [host, history] : histories_) sum += stable_hash(grid_.name_of(host), history);
  return fmt::format("{:016x}", sum);
}

}  // namespace vgrid
