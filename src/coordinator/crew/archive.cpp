#include "coordinator/crew/archive.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/errors.h"

namespace vgrid::crew {

std::string pack_folder(const std::filesystem::path& folder, const std::string& name,
                        const std::vector<std::filesystem::path>& left_out,
                        const std::function<void(std::string)>& take) {
  constexpr std::size_t kPiece = 1 << 20;
  std::vector<std::string> words{"tar",
                                 "--create",
                                 "--file=-",
                                 "--format=posix",
                                 "--sparse",
                                 "--numeric-owner",
                                 "--ignore-failed-read",
                                 "--warning=no-file-ignored",
                                 "--anchored",
                                 "--no-wildcards",
                                 fmt::format("--transform=s|^[.]|{}|S", name)};
  for (const std::filesystem::path& path : left_out)
    words.push_back("--exclude=./" + path.lexically_relative(folder).string());
  words.insert(words.end(), {"--directory=" + folder.string(), "."});
  FdPair pipe = socket_pair(SOCK_STREAM);
  Subprocess tar(words, {.output = pipe.second.get()});
  pipe.second = {};
  for (std::string piece(kPiece, '\0');;) {
    const ssize_t size = checked(
        TEMP_FAILURE_RETRY(recv(pipe.first.get(), piece.data(), kPiece, MSG_WAITALL)), "read from tar");
    if (size == 0) break;
    take(piece.substr(0, size));
  }
  // It exits with 1 if a file changed under it.
  const int status = tar.wait();
  if (!WIFEXITED(status) || WEXITSTATUS(status) > 1)
    throw MachineError(fmt::format("cannot pack {}: {}", folder.string(), tar.words()));
  return tar.words();
}

Unpacker::Unpacker(const std::filesystem::path& folder)
    : folder_(folder),
      pipe_(socket_pair(SOCK_STREAM)),
      tar_({"tar", "--extract", "--file=-", "--ignore-zeros", "--preserve-permissions", "--numeric-owner",
            "--no-overwrite-dir", "--directory=" + folder.string()},
           {.input = pipe_.first.get()}) {
  pipe_.first = {};
}

void Unpacker::add(std::string_view piece) {
  for (ssize_t size = 0; !piece.empty() && size >= 0; piece.remove_prefix(std::max<ssize_t>(size, 0))) {
    size = TEMP_FAILURE_RETRY(send(pipe_.second.get(), piece.data(), piece.size(), MSG_NOSIGNAL));
    if (size == std::ssize(piece)) return;
  }
  pipe_.second = {};
  if (tar_.wait() != 0)
    throw MachineError(fmt::format("cannot copy files to {}: {}", folder_.string(), tar_.words()));
}

}  // namespace vgrid::crew
