#include "coordinator/cluster/rank/mpi_world.h"

#include <mpi.h>

#include <algorithm>
#include <climits>
#include <list>
#include <set>

#include "core/errors.h"

namespace vgrid::cluster {

struct Transfer {
  Message message;
  MPI_Request request = MPI_REQUEST_NULL;
  bool failed = false;

  bool is_over() {
    int over = 0;
    failed = MPI_Test(&request, &over, MPI_STATUS_IGNORE) != MPI_SUCCESS;
    return over != 0 || failed;
  }
};

struct MpiWorld::Transfers {
  std::list<Transfer> outgoing;
  std::list<Transfer> incoming;
};

MpiWorld::MpiWorld() : transfers_(std::make_unique<Transfers>()) {
  // A worker forks, which the transports for fast networks do not all survive. The user may still choose
  // them.
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self,vader,tcp", 0);
  // A yield would give the core away for a whole slice.
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 1);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (provided < MPI_THREAD_SERIALIZED) throw MachineError("this MPI cannot be called from two threads");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

MpiWorld::~MpiWorld() = default;

void MpiWorld::finish() { MPI_Finalize(); }

// A message to a rank that has died is lost. The controller hears of that by the rank's silence.
void MpiWorld::send(Message message) {
  if (message.bytes.size() > INT_MAX)
    throw MachineError("more than 2 GiB would pass between two workers at once");
  auto& [kept, request, failed] = transfers_->outgoing.emplace_back(Transfer{std::move(message)});
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): `poll` tests the request.
  MPI_Isend(kept.bytes.data(), static_cast<int>(kept.bytes.size()), MPI_BYTE, kept.rank,
            static_cast<int>(kept.type), MPI_COMM_WORLD, &request);
}

std::vector<Message> MpiWorld::poll() {
  for (;;) {
    int found = 0;
    MPI_Message message = nullptr;
    MPI_Status about{};
    if (MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, &about) != MPI_SUCCESS ||
        !found)
      break;
    int size = 0;
    MPI_Get_count(&about, MPI_BYTE, &size);
    Transfer& transfer = transfers_->incoming.emplace_back(
        Transfer{{about.MPI_SOURCE, static_cast<MessageType>(about.MPI_TAG), std::string(size, '\0')}});
    MPI_Imrecv(transfer.message.bytes.data(), size, MPI_BYTE, &message, &transfer.request);
  }
  std::erase_if(transfers_->outgoing, std::mem_fn(&Transfer::is_over));
  std::vector<Message> messages;
  std::set<int> held_up;
  std::erase_if(transfers_->incoming, [&](Transfer& transfer) {
    if (held_up.contains(transfer.message.rank) || !transfer.is_over()) {
      held_up.insert(transfer.message.rank);
      return false;
    }
    if (!transfer.failed) messages.push_back(std::move(transfer.message));
    return true;
  });
  return messages;
}

bool MpiWorld::is_sending(MessageType type) const {
  return std::ranges::any_of(transfers_->outgoing,
                             [&](const Transfer& one) { return one.message.type == type; });
}

bool MpiWorld::is_receiving() const { return !transfers_->incoming.empty(); }

}  // namespace vgrid::cluster
