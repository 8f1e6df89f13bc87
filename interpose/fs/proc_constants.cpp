#include "interpose/fs/proc_constants.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace vgrid {
namespace {

constexpr std::array kConstant{
    // The kernel's build and the processor's kind.
    "cmdline", "config.gz", "consoles", "devices", "execdomains", "filesystems", "misc", "tty/drivers",
    "tty/ldiscs", "version", "version_signature", "sys/crypto/*", "sys/kernel/*_next_id", "sys/kernel/arch",
    "sys/kernel/bootloader_*", "sys/kernel/cap_last_cap", "sys/kernel/ngroups_max", "sys/kernel/osrelease",
    "sys/kernel/ostype", "sys/kernel/random/poolsize", "sys/kernel/seccomp/*", "sys/kernel/version",
    // The host's own network namespace, which carries no packets.
    "sys/net/*", "net/anycast6", "net/arp", "net/dev_*", "net/fib_trie", "net/igmp*", "net/ip_tables_*",
    "net/ip6_tables_*", "net/ip_vs*", "net/mcfilter*", "net/netstat", "net/packet", "net/psched", "net/snmp6",
    "net/udplite*",
    // What a process has set itself.
    "PID/attr/*", "PID/auxv", "PID/cgroup", "PID/children", "PID/cmdline", "PID/comm", "PID/coredump_filter",
    "PID/cpuset", "PID/environ", "PID/*id_map", "PID/mem", "PID/personality", "PID/setgroups",
    "PID/timerslack_ns"};

/// Settings that the kernel changes by itself.
constexpr std::array kChanging{"sys/kernel/perf_*", "sys/kernel/tainted", "sys/net/ipv4/tcp_fastopen_key",
                               "sys/vm/stat_refresh"};

/// Takes a leading "123/" off `path`, and returns that number, or else 0.
pid_t take_id(std::string_view& path) {
  pid_t id = 0;
  const char* end = std::from_chars(path.begin(), path.end(), id).ptr;
  if (id <= 0 || end == path.end() || *end != '/') return 0;
  path = {end + 1, path.end()};
  return id;
}

bool take_prefix(std::string_view& path, std::string_view prefix) {
  if (!path.starts_with(prefix)) return false;
  path.remove_prefix(prefix.size());
  return true;
}

}  // namespace

ProcPath ProcPath::of(std::string_view path) {
  // A guest may have bound the folder elsewhere, as for a chroot.
  if (const std::size_t start = path.find("/proc/"); start != path.npos)
    path.remove_prefix(start + std::size("proc/"));
  pid_t id = take_id(path);
  const bool is_of_thread = id != 0 && take_prefix(path, "task/");
  if (is_of_thread) id = take_id(path);
  if (id == 0 || path.starts_with("net/")) return {std::string(path)};
  return {"PID/" + std::string(path), id, is_of_thread};
}

bool is_constant(const ProcPath& path, mode_t mode) {
  const auto matches = [&](const char* pattern) { return fnmatch(pattern, path.name.c_str(), 0) == 0; };
  // Under sys/, what can be written is a setting, and the rest are mostly counters.
  const bool is_setting = path.name.starts_with("sys/") && (mode & S_IWUSR);
  return (is_setting || std::ranges::any_of(kConstant, matches)) && std::ranges::none_of(kChanging, matches);
}

}  // namespace vgrid
