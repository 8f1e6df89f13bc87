// Process 1 of every host: starts the programs that the worker asks for, and lets orphans be reaped.
// It is a small static program of its own, so that a host costs little and forks quickly.
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include "core/errors.h"
#include "core/fd.h"
#include "core/text.h"
#include "virtualizer/init/launch_request.h"

namespace vgrid {
namespace {

struct Account {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  std::string home;
};

// A static program cannot load the C library's name services, so the files are read directly.
Account find_account(const std::string& name) {
  FILE* accounts = std::fopen("/etc/passwd", "re");
  const passwd* entry = nullptr;
  while (accounts && (entry = fgetpwent(accounts)) && entry->pw_name != name &&
         std::to_string(entry->pw_uid) != name) {
  }
  if (!entry) throw MachineError("this host has no user \"" + name + "\"");
  Account account{entry->pw_uid, entry->pw_gid, {entry->pw_gid}, entry->pw_dir};
  FILE* groups = std::fopen("/etc/group", "re");
  while (const group* candidate = groups ? fgetgrent(groups) : nullptr) {
    for (char** member = candidate->gr_mem; *member; ++member) {
      if (std::strcmp(*member, entry->pw_name) == 0) account.groups.push_back(candidate->gr_gid);
    }
  }
  return account;
}

void place_file(const std::filesystem::path& path, std::string_view text, const Account& owner) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const bool is_new = !std::filesystem::exists(path, ignored);
  write_file(path, text);
  if (text.starts_with("#!")) chmod(path.c_str(), 0755);
  if (is_new) checked(chown(path.c_str(), owner.user, owner.group), "give away " + path.string());
}

void clear_memory() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const char* folder : {"/tmp", "/run", "/dev/shm", "/dev/mqueue"}) {
    if (fs::is_symlink(folder, ignored)) continue;
    for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(folder, ignored), {}))
      fs::remove_all(entry, ignored);
  }
  mkdir("/run/lock", 0);
  chmod("/run/lock", 01777);
  // System V's objects go with their namespace.
  checked(unshare(CLONE_NEWIPC), "renew a host's IPC namespace");
}

[[noreturn]] void become_program(const std::vector<Fd>& fds) {
  for (int number = 0; number < 3; ++number) dup2(fds.at(number + 1).get(), number);
  std::signal(SIGCHLD, SIG_DFL);
  setsid();
  checked(chdir("/grid/work"), "enter /grid/work");

  const std::string request = read_all(fds[0].get()).value_or("");
  std::vector<char*> arguments;
  Account account;
  std::string_view path;
  for (const std::string_view field : split(request, '\0')) {
    if (field.empty()) continue;
    // Each field is followed by a NUL.
    char* text = const_cast<char*>(&field[0] + 1);
    if (field[0] == launch::kArgument) arguments.push_back(text);
    if (field[0] == launch::kVariable) putenv(text);
    if (field[0] == launch::kFilePath) path = text;
    if (field[0] == launch::kFileText) place_file(path, text, account);
    if (field[0] == launch::kTerminal) checked(ioctl(0, TIOCSCTTY, 0), "take the terminal");
    if (field[0] == launch::kUser) {
      account = find_account(text);
      setenv("HOME", account.home.c_str(), 1);
    }
  }
  // A program that opens /dev/stdout again must own what it leads to.
  for (int number = 0; number < 3; ++number) {
    if (struct stat status{}; fstat(number, &status) == 0 && (S_ISFIFO(status.st_mode) || isatty(number))) {
      checked(fchown(number, account.user, -1), "give away the program's output");
    }
  }
  checked(setgroups(account.groups.size(), account.groups.data()), "set the groups");
  checked(setgid(account.group), "set the group");
  checked(setuid(account.user), "set the user");
  checked(prctl(PR_SET_TSC, PR_TSC_SIGSEGV), "trap rdtsc");
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw_errno(std::string("run ") + arguments[0]);
}

}  // namespace
}  // namespace vgrid

int main() {
  prctl(PR_SET_NAME, "init");
  std::signal(SIGCHLD, SIG_IGN);
  for (const int held : {vgrid::launch::kWorkersEnd, vgrid::launch::kInterfaceSocket})
    fcntl(held, F_SETFD, FD_CLOEXEC);
  try {
    while (const auto message = vgrid::receive_message(vgrid::launch::kSocket)) {
      if (message->text == vgrid::launch::kReboot) {
        vgrid::clear_memory();
        continue;
      }
      if (vgrid::checked(fork(), "start a process") != 0) continue;
      close(vgrid::launch::kSocket);
      vgrid::become_program(message->fds);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vgrid: %s\n", error.what());
  }
  // As a shell does for a command that it cannot run.
  return 127;
}
