#include "interpose/remote_calls/handlers.h"

#include <sys/syscall.h>

namespace vgrid::nfs {

RemoteHandler remote_handler(int number) {
  static const auto by_number = [] {
    std::array<RemoteHandler, 512> handlers{};
    const auto add = [&](RemoteHandler handler, std::initializer_list<int> calls) {
      for (const int call : calls) handlers.at(call) = handler;
    };
    add(open_file, {SYS_open, SYS_openat, SYS_openat2, SYS_creat});
    add(make_entry, {SYS_mkdir, SYS_mkdirat, SYS_mknod, SYS_mknodat, SYS_symlink, SYS_symlinkat});
    add(remove_entry, {SYS_unlink, SYS_unlinkat, SYS_rmdir});
    add(link_entry, {SYS_link, SYS_linkat});
    add(rename_entry, {SYS_rename, SYS_renameat, SYS_renameat2});
    add(list_folder, {SYS_getdents, SYS_getdents64});
    add(find_path, {SYS_access, SYS_faccessat, SYS_faccessat2, SYS_chdir, SYS_chroot, SYS_readlink,
                    SYS_readlinkat, SYS_inotify_add_watch, SYS_getxattr, SYS_lgetxattr});
    add(get_attributes, {SYS_stat, SYS_lstat, SYS_fstat, SYS_newfstatat, SYS_statx});
    add(set_attributes,
        {SYS_truncate, SYS_ftruncate, SYS_fallocate, SYS_chmod, SYS_fchmod, SYS_fchmodat, SYS_chown,
         SYS_lchown, SYS_fchown, SYS_fchownat, SYS_utime, SYS_utimes, SYS_futimesat, SYS_utimensat});
    add(measure_space, {SYS_statfs, SYS_fstatfs});
    add(read_data, {SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2});
    add(write_data, {SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2});
    add(splice_file, {SYS_sendfile, SYS_splice, SYS_copy_file_range});
    add(map_file, {SYS_mmap});
    add(run_file, {SYS_execve, SYS_execveat});
    add(advise_on_file, {SYS_fadvise64, SYS_readahead});
    add(seek_hole, {SYS_lseek});
    add(control_file, {SYS_ioctl});
    add(sync_file, {SYS_fsync, SYS_fdatasync});
    add(sync_own_files, {SYS_sync, SYS_syncfs, SYS_msync, SYS_exit_group});
    add(close_file, {SYS_close, SYS_dup2, SYS_dup3, SYS_close_range});
    add(lock_file, {SYS_fcntl, SYS_flock});
    return handlers;
  }();
  return number >= 0 && number < std::ssize(by_number) ? by_number[number] : nullptr;
}

}  // namespace vgrid::nfs
