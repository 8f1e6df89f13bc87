#include "interpose/task/polling.h"

#include <unistd.h>

#include "interpose/task/stand_in.h"

namespace vgrid::calls {

void poll_files(Call& call, std::vector<pollfd>& requests) {
  std::vector<pollfd> borrowed;
  std::vector<const StandIn*> stand_ins;
  borrowed.reserve(requests.size());
  stand_ins.reserve(requests.size());
  for (const pollfd& request : requests) {
    const GuestFile* file = request.fd < 0 ? nullptr : call.find_file(request.fd);
    if (file && file->stand_in) file->stand_in->before_poll(*file);
    borrowed.push_back({file ? file->fd() : -1, request.events, 0});
    stand_ins.push_back(file ? file->stand_in.get() : nullptr);
  }
  TEMP_FAILURE_RETRY(::poll(borrowed.data(), borrowed.size(), 0));
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i].revents = requests[i].fd >= 0 && borrowed[i].fd < 0 ? short{POLLNVAL} : borrowed[i].revents;
    if (stand_ins[i])
      requests[i].revents = static_cast<short>(stand_ins[i]->corrected_events(requests[i].revents));
  }
}

Wait wait_for_any(Call& call, const std::vector<pollfd>& requests) {
  Wait wait;
  wait.files.reserve(requests.size());
  for (const auto& [number, wanted, found] : requests) {
    // A hang-up that select does not count would wake the thread again and again.
    if (found) wait.also = Wait::Also::activity;
    if (number < 0 || found) continue;
    const GuestFile& file = call.file(number);
    // Neither a datagram socket's error nor the bytes on their way through a terminal make an event.
    const bool for_errors = file.stand_in && (wanted & POLLIN) == 0 && file.stand_in->is_datagram_socket();
    const bool is_terminal = file.is_terminal();
    if (for_errors || (is_terminal && (wanted & POLLOUT))) wait.also = Wait::Also::activity;
    if (is_terminal && wait.also == Wait::Also::nothing) wait.also = Wait::Also::terminal;
    wait.files.push_back({&file, wanted});
  }
  return wait;
}

}  // namespace vgrid::calls
