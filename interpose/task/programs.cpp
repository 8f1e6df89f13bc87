#include "interpose/task/programs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "core/random.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {

std::string Programs::identify(const std::string& link) {
  struct stat status {};
  if (stat(link.c_str(), &status) < 0 || !S_ISREG(status.st_mode)) return "";
  const auto [known, is_new] =
      hashes_.try_emplace({status.st_ino, status.st_size, to_duration(status.st_ctim)});
  if (!is_new) return known->second;
  const Fd readable(open(link.c_str(), O_RDONLY | O_CLOEXEC));
  if (!readable) return "";
  known->second = file_hash(readable.get());
  recorder_.measured(ProgramRecord{
      std::filesystem::read_symlink(link), known->second, {static_cast<std::uint64_t>(status.st_size)}});
  return known->second;
}

}  // namespace vgrid
