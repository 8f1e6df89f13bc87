#include "interpose/remote_calls/remote_call.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <iterator>
#include <sstream>

#include "interpose/task/thread.h"

namespace vgrid::nfs {

RemoteCall::RemoteCall(Call& its_call, Mounts& its_mounts)
    : call(its_call),
      mounts(its_mounts),
      io(std::make_shared<IoWait>(IoWait{
          [&host = its_call.host(), &thread = its_call.thread()] { host.scheduler().wake(thread); }})) {}

const Reply& RemoteCall::ask_without_failing(Client& client, const Request& request, std::size_t server) {
  if (client.is_read_only && request.changes()) throw CallError{EROFS};
  const std::string step = fmt::format("{} {} {} {} {}", fmt::ptr(&client), server, index(request.operation),
                                       request.file, request.name);
  std::shared_ptr<Reply>& kept = replies_[step];
  if (kept) return *kept;
  kept = std::make_shared<Reply>();
  IoWaiters waiters;
  waiters.add(io);
  client.send(server, request, [kept, waiters](const Reply& reply) mutable {
    *kept = reply;
    waiters.release(false);
  });
  throw MustWait();
}

const Reply& RemoteCall::ask(Client& client, const Request& request, std::size_t server) {
  const Reply& reply = ask_without_failing(client, request, server);
  if (reply.error != 0) throw CallError{reply.error};
  return reply;
}

int RemoteCall::once(const std::string& step, const std::function<void(std::function<void(int)>)>& begin) {
  std::shared_ptr<Reply>& kept = replies_[step];
  if (kept) return kept->error;
  kept = std::make_shared<Reply>();
  const auto waiters = std::make_shared<IoWaiters>();
  waiters->add(io);
  begin([kept, waiters](int error) {
    kept->error = error;
    waiters->release(false);
  });
  await_io();
  return kept->error;
}

void RemoteCall::await_io() const {
  if (io->pending > 0) throw MustWait();
  if (std::exchange(io->has_failed, false)) throw CallError{EIO};
}

RemoteCall::Result RemoteCall::then(Step step) {
  rest_ = std::move(step);
  return rest_();
}

RemoteCall::Result RemoteCall::afterwards(std::function<long(long)> step) {
  last_step_ = std::move(step);
  return std::nullopt;
}

// As on a hard mount of NFS, only a signal that kills ends the wait.
Outcome RemoteCall::wait() const {
  if (call.signalled()) {
    const ThreadStatus status = call.thread().tracee.status();
    if (is_interruptible || (status.all_pending() & ~status.blocked & status.fatal()))
      return result_ ? Outcome::answer(*result_) : Outcome::interrupt(Restart::if_handler_asks);
  }
  return Outcome::wait({.also = Wait::Also::file_server});
}

Outcome RemoteCall::conclude(long result) {
  result_ = result_.value_or(result);
  try {
    await_io();
    return Outcome::answer(last_step_(*result_));
  } catch (const MustWait&) {
    return wait();
  } catch (const CallError& error) {
    return Outcome::fail(error.number);
  }
}

Outcome RemoteCall::run(const Step& handler, const std::function<Outcome()>& usual) {
  if (result_) return conclude(*result_);
  if (!is_prepared_) {
    try {
      if (io->pending > 0) throw MustWait();
      if (Result result = rest_ ? rest_() : handler()) return std::move(*result);
    } catch (const MustWait&) {
      return wait();
    }
    is_prepared_ = true;
  }
  Outcome outcome = usual();
  if (!last_step_) return outcome;
  if (outcome.kind == Outcome::Kind::answer) return conclude(outcome.value);
  if (outcome.kind == Outcome::Kind::pass) {
    outcome = Outcome::nonblocking_try([](Call&, long result) { return Outcome::answer(result); });
    outcome.cannot_block = true;
  }
  if (!outcome.continuation) return outcome;
  outcome.continuation = [this, first = std::move(outcome.continuation)](Call& done, long result) {
    Outcome next = result_ ? Outcome::answer(*result_) : first(done, result);
    if (next.kind != Outcome::Kind::answer || was_interrupted(next.value)) return next;
    next = conclude(next.value);
    return next.kind == Outcome::Kind::wait ? Outcome::wait_at_exit(next.waiting) : next;
  };
  return outcome;
}

void RemoteCall::refresh(const Remote& file) {
  if (!file.client->nodes.is_fresh(*file.node))
    ask(*file.client, {Operation::get_attributes, file.node->id()});
}

void RemoteCall::flush(const Remote& file, bool commits) {
  if (!file.node->is_regular()) return;
  once(fmt::format("flush {}", fmt::ptr(file.node)),
       [&](const auto& done) { file.client->writer.flush(*file.node, commits, [done] { done(0); }); });
}

Remote RemoteCall::file_at(int descriptor) const {
  const GuestFile* file = call.find_file(descriptor);
  const Remote found = file && file->is_stored() ? mounts.find(file->status()) : Remote();
  return found && (file->flags() & O_PATH) == 0 ? found : Remote();
}

const Caller& RemoteCall::caller() {
  if (!caller_) read_identity();
  return *caller_;
}

mode_t RemoteCall::umask() {
  caller();
  return umask_;
}

void RemoteCall::read_identity() {
  const std::string status =
      read_file(fmt::format("/proc/{}/status", call.thread().tracee.tid())).value_or("");
  const auto numbers_of = [&](const std::string& field, auto& base) {
    const std::size_t start = status.find("\n" + field + ":");
    if (start == std::string::npos) throw CallError{ESRCH};
    const std::size_t first = start + field.size() + 2;
    std::istringstream line(status.substr(first, status.find('\n', first) - first));
    return std::vector<id_t>(std::istream_iterator<id_t>(line >> base), {});
  };
  umask_ = numbers_of("Umask", std::oct).at(0);
  const Credentials& kept = call.thread().credentials;
  // The last of the four ids is the one for files.
  caller_ = call.host().worker.settings.keeps_ids
                ? Caller{kept.user.file, kept.group.file, kept.groups}
                : Caller{numbers_of("Uid", std::dec).at(3), numbers_of("Gid", std::dec).at(3),
                         numbers_of("Groups", std::dec)};
}

}  // namespace vgrid::nfs
