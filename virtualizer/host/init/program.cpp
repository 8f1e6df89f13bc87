#include "virtualizer/host/init/program.h"

#include <grp.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "core/errors.h"
#include "core/fd.h"
#include "core/text.h"
#include "virtualizer/host/init/launch_request.h"

namespace vgrid::launch {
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

}  // namespace

void become_program(const std::string& request, Clock clock) {
  std::signal(SIGCHLD, SIG_DFL);
  setsid();
  checked(chdir("/grid/work"), "enter /grid/work");

  std::vector<char*> arguments;
  Account account;
  std::string_view path;
  for (const std::string_view field : split(request, '\0')) {
    if (field.empty()) continue;
    // Each field is followed by a NUL.
    char* text = const_cast<char*>(&field[0] + 1);
    if (field[0] == kArgument) arguments.push_back(text);
    if (field[0] == kVariable) putenv(text);
    if (field[0] == kFilePath) path = text;
    if (field[0] == kFileText || (field[0] == kTextIfMissing && !std::filesystem::exists(path)))
      place_file(path, text, account);
    if (field[0] == kTerminal) checked(ioctl(0, TIOCSCTTY, 0), "take the terminal");
    if (field[0] == kUser) {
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
  if (clock == Clock::trapped) checked(prctl(PR_SET_TSC, PR_TSC_SIGSEGV), "trap rdtsc");
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw_errno(std::string("run ") + arguments[0]);
}

}  // namespace vgrid::launch
