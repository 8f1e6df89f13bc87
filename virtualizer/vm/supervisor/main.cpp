// The supervisor of one worker's virtual machines. Usage: vgrid-vm SPAWNER-PID CACHE-FOLDER, with the worker
// on stdin.
#include <unistd.h>

#include <cstdio>

#include "virtualizer/vm/supervisor/domains.h"
#include "virtualizer/vm/supervisor/isolation.h"

namespace vgrid::vm {
namespace {

Message carry_out(Domains& domains, Message request) {
  const auto order = unpack<SupervisorRequest>(request.text);
  switch (order.kind) {
    case SupervisorRequest::Kind::start:
      return domains.start(order.host, order.blueprint, std::move(request.fds.at(0)));
    case SupervisorRequest::Kind::last_words:
      return {domains.last_words(order.host)};
    case SupervisorRequest::Kind::stop:
      domains.stop(order.host);
      break;
    case SupervisorRequest::Kind::pause:
      domains.pause(order.host);
      break;
    case SupervisorRequest::Kind::resume:
      domains.resume(order.host);
      break;
  }
  return {};
}

[[noreturn]] void serve(const char* cache) {
  Domains domains(cache);
  while (auto request = receive_message(0)) {
    const Message answer = carry_out(domains, std::move(*request));
    std::vector<int> fds;
    for (const Fd& fd : answer.fds) fds.push_back(fd.get());
    send_message(0, std::string(kDone) + answer.text, fds);
  }
  // The end of the PID namespace takes all the rest with it.
  _exit(0);
}

}  // namespace
}  // namespace vgrid::vm

int main(int count, char** words) {
  if (count != 3) {
    std::fputs("vgrid starts this program for the virtual machines of a run.\n", stderr);
    return 2;
  }
  try {
    vgrid::vm::isolate(std::stoi(words[1]));
    vgrid::vm::serve(words[2]);
  } catch (const std::exception& error) {
    vgrid::send_message(0, error.what());
    // A socket that is closed with a request unread would lose the answer.
    while (vgrid::receive_message(0)) {
    }
  }
  _exit(1);
}
