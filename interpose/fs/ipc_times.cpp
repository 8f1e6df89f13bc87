#include "interpose/fs/ipc_times.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>

namespace vgrid {
namespace {

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream words(line);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

// An exit detaches memory without a call, and then the latest date that is known must do.
std::time_t IpcTimes::corrected(Object object, Stamp stamp, std::time_t real) const {
  const auto known = dates_.find(object);
  if (real == 0 || known == dates_.end()) return 0;
  return known->second[stamp] != 0 ? known->second[stamp] : std::ranges::max(known->second);
}

std::string IpcTimes::corrected_table(const std::string& real) const {
  const std::map<std::string, Stamp> stamps{{"atime", first_use},  {"otime", first_use},
                                            {"stime", first_use},  {"dtime", second_use},
                                            {"rtime", second_use}, {"ctime", change}};
  std::istringstream lines(real);
  std::string text;
  std::getline(lines, text);
  const std::vector<std::string> columns = words_of(text);
  if (columns.size() < 2) return real;
  const Kind kind = columns[1] == "shmid"   ? Kind::memory
                    : columns[1] == "semid" ? Kind::semaphores
                                            : Kind::queue;
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> cells = words_of(line);
    for (std::size_t i = 0; i < std::min(cells.size(), columns.size()); ++i) {
      if (stamps.contains(columns[i]))
        cells[i] = std::to_string(
            corrected({kind, std::stoi(cells[1])}, stamps.at(columns[i]), std::stol(cells[i])));
    }
    text += fmt::format("\n{:>10}", fmt::join(cells, " "));
  }
  return text + "\n";
}

}  // namespace vgrid
