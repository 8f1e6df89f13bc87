#include "coordinator/run/setup_steps.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <poll.h>
#include <sys/socket.h>
#include "coordinator/run/cache.h"
#include "coordinator/run/run.h"
#include "core/embedded.h"
#include "core/interrupt.h"
#include "core/null_recorder.h"
#include "core/random.h"
#include "core/text.h"
#include "grid/load.h"
#include "grid/resolved.h"
#include "virtualizer/host/image_owners.h"
#include "virtualizer/image/unpack.h"

namespace vgrid {

VGRID_EMBEDDED(vgrid_provision_script)
VGRID_EMBEDDED(vgrid_enter_script)

namespace {

namespace fs = std::filesystem;

constexpr const char* kProvisionedRoot = "/provisioned";

/// Makes the one job of `experiment` change a copy of the step's base. Returns where the machine has that.
fs::path wrap_to_provision(const Task& step, Experiment& experiment) {
  const bool is_image = step.base->is_packed();
  const fs::path folder =
      is_image ? image::unpacked(*step.base, cache_folder, [](const Image&) {}) : fs::path();
  std::string owners;
  for (const auto& [path, owner] : is_image ? image::read_owners(folder / "root") : image::Owners()) {
    if (path.find('\n') == std::string::npos)
      owners += fmt::format("{}:{} {}\n", owner.first, owner.second, path);
  }
  Task& job = experiment.tasks[0];
  job.arguments.insert(job.arguments.begin(),
                       {"/bin/sh", "-c", std::string(vgrid_provision_script()), "provision"});
  job.environment["ROOT"] = kProvisionedRoot;
  job.files["/run/provision/base"] = is_image ? folder.filename() : step.base->path;
  job.files["/run/provision/environment.json"] =
      is_image ? read_file(folder / "environment.json").value() : "{}";
  job.files["/run/provision/owners"] = owners;
  job.files["/run/provision/playbook.yml"] = step.playbook;
  job.files["/run/provision/enter"] = vgrid_enter_script();
  // Ansible packs its modules in ZIP archives, which know no date before 1980.
  experiment.time.start = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);
  return is_image ? folder / "root" : step.base->path;
}

/// The step's own name is left out, so that two components with the same step share its files.
Experiment experiment_of(const Task& step) {
  Experiment experiment = parse_experiment(
      "{vgrid: 1, time: {start: 1971-01-01, limit: 1 h}, models: {cpu: fixed}, sites: {vgrid: {hosts: "
      "setup}}}",
      "/step.yaml");
  experiment.tasks = {{.name = "step",
                       .hosts = {HostId{0}},
                       .arguments = step.arguments,
                       .files = step.files,
                       .environment = step.environment}};
  const fs::path base = step.base ? wrap_to_provision(step, experiment) : fs::path();
  // With one seed for all, two steps that make keys for different users would make the same key.
  experiment.seed = stable_hash(resolved_yaml(experiment)) >> 1;
  if (step.base) experiment.grid.sites[0].groups[0].spec.mounts[kProvisionedRoot] = base;
  return experiment;
}

std::string key_of(const Experiment& experiment, const StepFolders& earlier) {
  std::string text = resolved_yaml(experiment);
  for (const auto& [name, folder] : earlier) text += name + folder.filename().string();
  // The programs that a step runs change with the machine's packages.
  std::error_code ignored;
  text += std::to_string(fs::last_write_time("/var/lib/dpkg/status", ignored).time_since_epoch().count());
  return fmt::format("{:016x}{:016x}", stable_hash(text), stable_hash(text, 1));
}

struct LastWords : NullRecorder {
  void output(HostId, Instant, InstanceId, Channel, std::string_view bytes) override {
    text.append(bytes);
    text.erase(0, text.size() - std::min<std::size_t>(text.size(), 2000));
  }

  std::string text;
};

[[noreturn]] void be_step(const Experiment& experiment, const RunOptions& options, int channel) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  LastWords recorder;
  const RunReport report = run_experiment(experiment, recorder, options);
  const auto exit = report.instances[0].exit;
  const std::string reason = exit ? fmt::format("exited with status {}", *exit) : "failed: " + report.reason;
  send_message(channel, fmt::format("{}\n{}", reason, recorder.text));
  _exit(report.machine_failed ? 2 : report.status == RunReport::Status::ok ? 0 : 1);
}

// In a process of its own, so that nothing of it is left in ns-3 or in the worker.
void run_step(const Task& step, const Experiment& experiment, const RunOptions& options) {
  // A parent may have left SIGCHLD ignored, and then there would be no status to wait for.
  signal(SIGCHLD, SIG_DFL);
  FdPair channel = socket_pair(SOCK_SEQPACKET);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) be_step(experiment, options, channel.second.get());
  channel.second = {};
  for (pollfd end{channel.first.get(), POLLIN, 0}; poll(&end, 1, -1) < 0 && errno == EINTR;)
    kill(child, SIGINT);
  int status = 0;
  waitpid(child, &status, 0);
  throw_if_interrupted();
  if (status == 0) return;
  const auto message = receive_message(channel.first.get());
  const std::string text =
      fmt::format("{} {}", step.title(), message ? trimmed(message->text) : "was killed");
  if (WIFEXITED(status) && WEXITSTATUS(status) == 1) throw InputError(text);
  throw MachineError(text);
}

class StepCache {
 public:
  StepCache(const std::vector<Task>& steps, const std::function<void(const Task&)>& announce)
      : steps_(steps), announce_(announce) {}

  StepFolders all() {
    for (const Task& step : steps_) folder_of(step);
    return std::move(folders_);
  }

 private:
  fs::path folder_of(const Task& step) {
    if (folders_.contains(step.name)) return folders_[step.name];
    RunOptions options;
    for (const std::size_t before : step.after)
      options.folders.steps[steps_[before].name] = folder_of(steps_[before]);
    const Experiment experiment = experiment_of(step);
    const fs::path folder = cache_ / key_of(experiment, options.folders.steps);
    if (!fs::exists(folder)) make(step, experiment, options, folder);
    return folders_[step.name] = folder;
  }

  void make(const Task& step, Experiment experiment, RunOptions options, const fs::path& folder) const {
    // Runs that start together take turns, and each step is made once.
    const Fd lock(checked(open(cache_.c_str(), O_RDONLY | O_CLOEXEC), "open " + cache_.string()));
    for (; flock(lock.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; usleep(20000))
      throw_if_interrupted();
    if (fs::exists(folder)) return;
    announce_(step);
    const fs::path scratch = cache_ / "unfinished";
    fs::remove_all(scratch);
    experiment.input = scratch / "input";
    fs::create_directories(experiment.input);
    options.folders.results = scratch;
    run_step(step, experiment, options);
    fs::rename(scratch / "hosts" / experiment.grid.name_of(HostId{0}), folder);
    fs::remove_all(scratch);
  }

  const std::vector<Task>& steps_;
  const std::function<void(const Task&)>& announce_;
  fs::path cache_ = cache_folder();
  StepFolders folders_;
};

}  // namespace

StepFolders run_setup_steps(const Experiment& experiment, const std::function<void(const Task&)>& announce) {
  return experiment.setup.empty() ? StepFolders() : StepCache(experiment.setup, announce).all();
}

}  // namespace vgrid
