#include "core/machine.h"

#include <cpuid.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <ctime>

#include <array>

#include "core/fd.h"
#include "core/text.h"

namespace vgrid {
namespace {

utsname system_names() {
  utsname system{};
  uname(&system);
  return system;
}

}  // namespace

std::string machine_name() { return system_names().nodename; }

std::string machine_kernel() { return system_names().release; }

std::string machine_processor() {
  constexpr unsigned kFirstBrandLeaf = 0x80000002;
  std::array<unsigned, 13> words{};
  for (unsigned i = 0; i < 3; ++i)
    __get_cpuid(kFirstBrandLeaf + i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2], &words[4 * i + 3]);
  return std::string(trimmed(reinterpret_cast<const char*>(words.data())));
}

Bytes machine_last_cache() {
  // sysconf gives the sum over a processor's dies, of which a core can use only its own.
  static const Bytes size = [] {
    Bytes largest{1};
    for (int index = 0;; ++index) {
      const auto kib =
          read_file("/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index) + "/size");
      if (!kib) return largest;
      largest = std::max(largest, Bytes{1024 * std::stoull(*kib)});
    }
  }();
  return size;
}

Bytes machine_memory() {
  struct sysinfo about {};
  sysinfo(&about);
  return {about.totalram * about.mem_unit};
}

bool is_file_system_full(const std::string& folder) {
  constexpr std::uint64_t kNextToNothing = 64 << 10;
  struct statvfs disk {};
  if (statvfs(folder.c_str(), &disk) < 0) return false;
  // Root may use the blocks that are kept from others.
  const std::uint64_t free = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  return (disk.f_blocks > 0 && free * disk.f_frsize < kNextToNothing) ||
         (disk.f_files > 0 && disk.f_ffree == 0);
}

Duration own_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Bytes own_peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
}

}  // namespace vgrid
