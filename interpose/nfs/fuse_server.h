// Lets a guest's FUSE daemon serve a mount, by putting the client's requests into the messages of FUSE.
//
// With the kernel's own FUSE, a guest would sleep in the kernel until the daemon had run, and so would the
// worker whenever it looked at one of those files.
#pragma once

#include "interpose/nfs/fuse_device.h"

namespace vgrid::nfs {

class FuseServer : public Servers {
 public:
  FuseServer(HostContext& host, Fd socket);

  std::size_t count() const override { return 1; }
  void send(std::size_t server, Request request, Answer answer) override;
  void crash() override { device_.crash(); }
  void unmount() override { device_.end(); }

 private:
  struct File {
    /// The daemon's number for it.
    std::uint64_t node = FUSE_ROOT_ID;
    Attributes attributes;
    /// The daemon's handles, by their access modes.
    std::map<int, std::uint64_t> handles;
  };
  struct Job {
    Request request;
    Reply reply;
    Answer answer;
  };
  using JobPtr = std::shared_ptr<Job>;
  using Then = std::function<void(std::string_view body)>;
  using WithFile = std::function<void(File&)>;

  /// An error ends the job.
  void ask(const JobPtr& job, fuse_opcode opcode, FileId file, std::string_view body, const Then& then);
  void finish(const JobPtr& job, int error = 0);
  void finish_with(const JobPtr& job, const File& file);
  void note(File& file, const fuse_attr& attributes, Duration lifetime, bool is_own_doing);
  void take_entry(const JobPtr& job, std::string_view body, const WithFile& then);
  void look_up(const JobPtr& job, FileId folder, const std::string& name, const WithFile& then);
  void with_handle(const JobPtr& job, int access, const std::function<void(std::uint64_t)>& then);
  void keep_handle(File& file, int flags, std::uint64_t handle);
  void release(const File& file, int flags, std::uint64_t handle);

  void open(const JobPtr& job);
  void open_existing(const JobPtr& job, File& file);
  void create(const JobPtr& job);
  void make(const JobPtr& job, const WithFile& then);
  void remove(const JobPtr& job);
  void rename(const JobPtr& job);
  void list(const JobPtr& job, std::uint64_t handle, std::uint64_t offset);
  void describe_entries(const JobPtr& job);
  void set_attributes(const JobPtr& job, FileId id, const Settings& settings);
  void read(const JobPtr& job, std::uint64_t handle);
  void write(const JobPtr& job, std::uint64_t handle, std::uint64_t done);
  void commit(const JobPtr& job, std::uint64_t handle);
  void close(const JobPtr& job);

  HostContext& host_;
  FuseDevice device_;
  std::map<FileId, File> files_;
  /// By the daemon's numbers.
  std::map<std::uint64_t, FileId> ids_{{FUSE_ROOT_ID, kRootId}};
};

}  // namespace vgrid::nfs
