#include "coordinator/cluster/host_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <sstream>
#include <utility>

#include "core/errors.h"
#include "core/text.h"
#include "grid/components/library.h"
#include "grid/limits.h"

namespace vgrid::cluster {
namespace {

struct Machine {
  std::string name;
  std::size_t slots;
};

std::optional<std::size_t> whole_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// `NAME`, `NAME slots=N` or `NAME:N`.
Machine parse_machine(std::string_view line) {
  std::string spaced(line);
  std::ranges::replace_if(
      spaced, [](char letter) { return letter == '=' || letter == ':'; }, ' ');
  std::istringstream stream(spaced);
  const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("-_.@").find(letter) != std::string::npos;
  };
  const bool has_slots = (words.size() == 3 && lower_case(words[1]) == "slots") ||
                         (words.size() == 2 && line.find('=') == std::string::npos);
  const auto slots = words.size() == 1 ? 1 : has_slots ? whole_number(words.back()) : std::nullopt;
  if (!slots || words[0][0] == '-' || !std::ranges::all_of(words[0], allowed))
    throw InputError(fmt::format("expected NAME or NAME slots=N, not {:?}", line));
  if (*slots < 1 || *slots > limits::kWorkers)
    throw InputError(fmt::format("slots must be from 1 to {}", limits::kWorkers));
  return {words[0], *slots};
}

std::vector<Machine> read_hostfile(const std::string& file) {
  const std::string source = read_source(file);
  std::vector<Machine> machines;
  std::size_t number = 0;
  std::size_t slots = 0;
  for (std::string_view line :
       split(std::string_view(source).substr(source.starts_with("\xef\xbb\xbf") ? 3 : 0), '\n')) {
    ++number;
    line = trimmed(line.substr(0, line.find('#')));
    try {
      if (!line.empty()) slots += machines.emplace_back(parse_machine(line)).slots;
      if (slots > limits::kWorkers)
        throw InputError(fmt::format("past the limit of {} workers", limits::kWorkers));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", file, number, error.what()));
    }
  }
  if (machines.empty()) throw InputError(file + ": names no machine");
  return machines;
}

std::optional<std::size_t> number_named(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? whole_number(text) : std::nullopt;
}

}  // namespace

HostList host_list_of(std::optional<std::int64_t> workers, const std::optional<std::string>& hostfile) {
  if (workers && (*workers < 1 || std::cmp_greater(*workers, limits::kWorkers)))
    throw InputError(fmt::format("--workers must be from 1 to the limit of {}", limits::kWorkers));
  if (!hostfile) return {static_cast<std::size_t>(workers.value_or(1))};
  const std::vector<Machine> machines = read_hostfile(*hostfile);
  std::size_t slots = 0;
  for (const Machine& machine : machines) slots += machine.slots;
  HostList host_list{workers ? *workers : slots};
  if (host_list.workers > slots)
    throw InputError(
        fmt::format("--workers {}: {} has only {}", host_list.workers, *hostfile, counted(slots, "slot")));
  // Fewer workers than slots are spread evenly.
  std::vector<std::size_t> taken(machines.size());
  for (std::size_t turn = 0, left = host_list.workers; left > 0; turn = (turn + 1) % machines.size()) {
    if (taken[turn] == machines[turn].slots) continue;
    ++taken[turn];
    --left;
  }
  for (std::size_t i = 0; i < machines.size(); ++i)
    host_list.machines.insert(host_list.machines.end(), taken[i], machines[i].name);
  return host_list;
}

HostList actual_host_list(std::optional<std::int64_t> workers, const std::optional<std::string>& hostfile) {
  // mpirun's daemons may themselves be a step of Slurm's.
  const std::size_t size =
      number_named("OMPI_COMM_WORLD_SIZE").value_or(number_named("SLURM_STEP_NUM_TASKS").value_or(1));
  if (size <= 1) return host_list_of(workers, hostfile);
  const auto rank = number_named("PMIX_RANK");
  if (!rank) throw InputError("srun has started vgrid several times without PMIx; use srun --mpi=pmix");
  if (hostfile || (workers && std::cmp_not_equal(*workers, size))) {
    throw InputError(fmt::format("mpirun or srun has started {}; leave out --workers and --hostfile",
                                 counted(size, "worker")));
  }
  return {.workers = size, .rank = static_cast<int>(*rank)};
}

}  // namespace vgrid::cluster
